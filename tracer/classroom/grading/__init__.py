"""Marks for a class, and the files that report them."""
