"""What a fit tells its user, as plain dicts and lists."""
