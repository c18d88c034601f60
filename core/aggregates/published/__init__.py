"""Reads an aggregate from a table as it was published, for the estimator and for the service."""
