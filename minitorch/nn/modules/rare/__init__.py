"""Layers that few programs need. Each file is imported on first use; PyTorch has them one folder up."""
