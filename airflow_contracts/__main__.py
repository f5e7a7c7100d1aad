from airflow_contracts.cli.app import main

main()
