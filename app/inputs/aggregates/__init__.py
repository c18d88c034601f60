"""The last steps from a table of results to an aggregate, whose figures may be ranges."""
