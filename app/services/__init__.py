"""What the service does: each function is one transaction, and returns a reply or raises."""
