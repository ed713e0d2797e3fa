"""Sends the same requests to Apache Kafka and to weir, and compares the replies."""
