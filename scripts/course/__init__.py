"""What `make tutorials` and `make site` are made of. docs/writing-lessons.md describes the blocks."""
