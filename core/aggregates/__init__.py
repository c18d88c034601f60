"""What published tables say of a fit's rows: which rows each cell counts, and with what labels."""
