"""Where views meet a terminal, a file or a notebook."""
