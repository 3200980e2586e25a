"""What a debugger asks of a trace: its stops, the branches taken, and a name's value and history."""
