"""Names and sentences as plain text, shared by the rules and the views."""
