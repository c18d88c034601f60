"""Fits of millions of rows, through HTTP and the worker."""
