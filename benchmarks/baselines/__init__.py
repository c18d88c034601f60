"""The paper's rivals. Each takes a problem and new rows, and returns a label for each."""
