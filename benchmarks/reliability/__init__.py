"""Measures whether the report, its intervals and its warnings can be believed."""
