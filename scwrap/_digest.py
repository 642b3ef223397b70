"""A short, stable name for any value."""

import hashlib
import json

_as_text = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(value: object) -> str:
    return hashlib.sha256(_as_text(value).encode()).hexdigest()[:24]
