"""The parts of `make site`. scripts/sphinx has its theme, its own pages and its scripts."""
