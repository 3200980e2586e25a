"""The modules' registries, settings and trees at any step."""
