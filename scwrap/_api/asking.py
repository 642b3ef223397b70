"""How one model is asked: its backend, and the parameters that suit it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from scwrap._answers.values.schemas import JsonSchema
from scwrap._backends.additions import Addition
from scwrap._backends.backend import BaseBackend

# With one of these the reply has a shape already, which an answer line would fight.
_SHAPED = ("tools", "response_format", "output_config", "json_schema", "grammar")


class Asking:
    """A Pydantic model becomes the provider's structured output, where it has one."""

    def __init__(self, backend: BaseBackend, params: Mapping[str, Any], answer: object) -> None:
        self.backend, self.params, self.answer = backend, dict(params), answer
        self.additions: dict[str, Addition] = {}
        if _is_pydantic(asked := params.get("response_format")):
            self.answer = asked if answer is None else answer
            if own := backend.structured_output(asked):
                del self.params["response_format"]
                self.params |= {k: {**(self.params.get(k) or {}), **v} for k, v in own.items()}
        elif _is_pydantic(answer) and not self.is_shaped and not _has_free_keys(answer):
            with suppress(ValueError, TypeError):  # The provider has no form for this schema.
                self.additions["structured output"] = Addition(backend.structured_output(answer))

    @property
    def is_shaped(self) -> bool:
        return any(map(self.params.get, _SHAPED))


def _is_pydantic(value: object) -> bool:
    return isinstance(value, type | JsonSchema) and hasattr(value, "model_json_schema")


def _has_free_keys(record: Any) -> bool:
    """Structured output would force a field that is a dict to be empty."""
    schema = json.dumps(record.model_json_schema())
    return bool(re.search(r'"additionalProperties": (?!false)', schema))
