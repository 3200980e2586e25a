"""Rules that explain an exception. They are loaded only for a trace in which one was raised."""
