"""A fitted model: its answers and its file. It needs only numpy and scipy."""
