"""A Kafka topic as a source, and its schema registry."""
