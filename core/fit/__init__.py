"""How a model is fitted. Start reading at `pipeline.py`."""
