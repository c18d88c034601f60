"""A spam filter from a trap and an inbox, beside bogofilter and our own model on true labels."""
