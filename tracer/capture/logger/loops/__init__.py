"""The program's loops: its rounds, which of them are recorded, and what is kept of the others."""
