"""What an exercise and an assignment are, and how teachers write their own."""
