"""The playground's Python, which runs in the browser. docs/playground.md says how the parts fit.

`running` and `checking` run the user's code, each time in a new worker. `viewing` and `keeping` share one
lasting worker, which never does.
"""
