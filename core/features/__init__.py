"""From rows to matrices."""
