"""Reading what a class handed in: whose it is, and which file answers which exercise."""
