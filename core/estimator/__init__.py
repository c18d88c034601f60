"""The scikit-learn estimator, a facade beside the pipeline."""
