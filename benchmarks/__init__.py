"""Seeded comparisons on public data. None of this is part of the service."""
