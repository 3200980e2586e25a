"""What checks are written with, and how a failed one is explained."""
