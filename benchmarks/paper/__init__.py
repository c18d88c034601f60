"""The experiments of section 8 of the paper, beside its figures."""
