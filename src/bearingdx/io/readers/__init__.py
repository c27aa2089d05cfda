"""One module for each kind of file. Its `load(path)` returns tables, and decides nothing about their columns."""
