"""Learning from overlapping, noisy aggregates."""
