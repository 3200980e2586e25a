"""The one exception that the tracer raises about its own input."""


class TracerError(ValueError):
    """Wrong usage or unreadable input. The message names the cause and the next step."""
