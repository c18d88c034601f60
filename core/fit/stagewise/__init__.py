"""Learns from aggregates, in stages that each correct the last. Start reading at `learn.py`."""
