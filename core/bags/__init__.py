"""Bags: what is known of them, their rows, and what those can tell."""
