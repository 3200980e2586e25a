"""Where tensors come from and go to, read from the recorded sources."""
