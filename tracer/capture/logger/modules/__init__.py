"""Modules: their methods, their registries and their hooks."""
