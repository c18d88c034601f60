"""Ecological inference: how each group divides among the labels. Start at `tabulate.py`."""
