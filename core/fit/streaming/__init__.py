"""Fits on more rows than the sample holds, a partition at a time; start reading at learn.py."""
