"""A version as one file: a zip of JSON and .npy arrays, which holds no code."""
