"""The primitives: arrays in, arrays out. One class per op, with forward above backward."""
