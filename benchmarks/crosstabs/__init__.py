"""Cross-tabulations against known tables. See docs/benchmarks/crosstabs.md."""
