"""What runs while the program does: it traces each call, and logs what is gone once that returns."""
