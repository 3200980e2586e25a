"""Running checks on a student's files, in processes with limits."""
