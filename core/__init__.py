"""The statistics: no HTTP, SQL or settings."""
