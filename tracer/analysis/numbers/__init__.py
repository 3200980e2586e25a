"""The recorded numbers: those of one call, and those that say whether a model learns."""
