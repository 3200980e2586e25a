"""Data to text or renderables. Nothing here does I/O."""
