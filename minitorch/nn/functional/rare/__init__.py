"""Functions that few programs need. Each file is imported on first use, and composes ordinary ops."""
