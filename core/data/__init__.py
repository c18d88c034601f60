"""Rows as they came: a table, its schema, and a dataset of partitions."""
