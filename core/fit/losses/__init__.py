"""What a fit minimises, apart from its penalty. `loss.py` has the interface."""
