"""From a TARGET to a Trace: `record()`, scripts and expressions."""
