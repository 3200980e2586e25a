"""The errors for what minitorch does not cover. Nothing is ever silently ignored."""

_ADVICE = "Use the real PyTorch for this program: python -m tracer YOUR_SCRIPT --backend torch"


def unsupported(what: str) -> NotImplementedError:
    """The error for an option or a feature, such as `unsupported("Embedding(sparse=True)")`."""
    return NotImplementedError(f"minitorch does not cover {what}. {_ADVICE}")


def missing_name(namespace: str, name: str) -> AttributeError:
    """The error for an unknown name. It is an AttributeError, so that `hasattr` probes work."""
    return AttributeError(f"minitorch has no {namespace}.{name}: it is misspelt, or not covered. {_ADVICE}")
