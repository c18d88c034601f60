"""The families of functions in which a loss is minimised. `learner.py` has the interface."""
