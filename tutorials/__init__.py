"""The course and its exercises. A wheel holds this folder as tracer.tutorials, without the solutions."""
