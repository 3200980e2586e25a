"""pyproject.toml can either search for packages or list them, and tracer.tutorials is found by no search."""

from setuptools import find_namespace_packages, setup

found = find_namespace_packages(include=["minitorch", "minitorch.*", "tracer", "tracer.*"])
setup(packages=[*found, "tracer.tutorials"])
