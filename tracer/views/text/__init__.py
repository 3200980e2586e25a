"""Views as lines of styled text, for a terminal."""
