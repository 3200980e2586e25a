"""`python -m minitorch` puts this folder on `sys.path`, which multiprocessing hands to its children."""
