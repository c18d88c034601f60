"""Serving and fitting speed, and peak memory, with the peers measured in the same run."""
