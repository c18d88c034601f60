"""Where a large fit's tasks run, and where its partitions wait between them."""
