"""Data to text or renderables. Nothing here does I/O, and labels.py words and colours them all."""
