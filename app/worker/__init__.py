"""The fit job and its supervision."""
