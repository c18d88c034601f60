"""The service around the statistics."""
