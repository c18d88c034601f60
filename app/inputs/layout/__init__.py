"""Finds the table in the cells of a CSV file or a sheet, which were laid out for people."""
