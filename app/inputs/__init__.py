"""From bytes to rows, with a module for each format."""
