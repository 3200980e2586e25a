"""Personal exercises: the same secret and student id always give the same program."""

import hashlib
import hmac
import unicodedata

from tracer.classroom.catalogue import Exercise


def plain_id(student: str) -> str:
    """Equal for two spellings of one id: spaces around it, case and full-width digits do not count."""
    return unicodedata.normalize("NFKC", student).strip().casefold()


def seal(secret: str, student: str) -> str:
    """Tells whether a workspace was made with this secret, without holding it."""
    return _digest(secret, student, "")[:4].hex()


def personal(exercise: Exercise, secret: str, student: str) -> Exercise:
    return exercise


def _digest(secret: str, student: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"{purpose}\n{plain_id(student)}".encode(), hashlib.sha256)
