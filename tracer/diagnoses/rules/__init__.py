"""The rules of `check`, by subject. `registry.all_rules` imports every file here and in the subfolders."""
