"""Keys for whatever an answer function returns."""

import dataclasses
import pickle
from collections.abc import Hashable, Mapping, Set
from decimal import Decimal
from enum import Enum
from typing import Any

from scwrap._answers.values.numbers import exact


def key_for(value: Any) -> Hashable:
    """Equal values share a key, hashable or not: rows from a database, arrays, dataclasses."""
    if isinstance(value, Enum | str | bytes):
        return value
    if isinstance(value, bool):
        return "truth", value
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        is_ordinary = number.is_finite() and abs(number.adjusted()) + len(str(number)) < 400
        return exact(number) if is_ordinary else ("number", str(number))
    if isinstance(value, Mapping):
        return "mapping", frozenset((name, key_for(child)) for name, child in value.items())
    if isinstance(value, Set):
        return "set", frozenset(map(key_for, value))
    if isinstance(value, list | tuple):
        return ("list", *map(key_for, value))
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, f.name) for f in dataclasses.fields(value) if f.compare]
        return type(value).__qualname__, key_for(parts)
    for method in ("model_dump", "tolist", "to_dict"):  # Pydantic, NumPy, pandas.
        if hasattr(value, method):
            return key_for(getattr(value, method)())
    return value if isinstance(value, Hashable) else pickle.dumps(value)
