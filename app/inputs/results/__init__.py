"""Bags from two tables: one of rows, and one of results as an office publishes them."""
