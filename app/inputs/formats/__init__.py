"""A reader for each file format. Each yields tables, a part of the file at a time."""
