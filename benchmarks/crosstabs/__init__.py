"""Cross-tabulations against known tables. See docs/crosstabs.md."""
