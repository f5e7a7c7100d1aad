"""What ties the core to Airflow: registration, settings, connections, the trigger and delivery."""
