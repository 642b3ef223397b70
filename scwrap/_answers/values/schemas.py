"""What the caller's JSON Schema says of a record, or of a tool's arguments."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any


class JsonSchema:
    """A JSON Schema given as `answer=`."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError

        try:
            Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"That is no JSON Schema: {error.message:.200}.") from None
        properties = schema.get("properties")
        if not properties:
            raise ValueError('The schema must be that of an object, and list its "properties".')
        self.fields = {name: x if isinstance(x, dict) else {} for name, x in properties.items()}
        self._schema = {"type": "object", **schema}
        self.rules = Schema(self._schema)

    def model_json_schema(self) -> dict[str, Any]:
        return self._schema


class Schema:
    """A part of the schema `root`. With no schema, nothing is known and everything is valid."""

    def __init__(self, root: object = None, part: object = None) -> None:
        self._root = root if isinstance(root, Mapping) else {}
        self._rules = self._merged(self._root if part is None else part, depth=0)
        self.description = str(self._rules.get("description", ""))
        self.is_closed = not self._rules.keys().isdisjoint(("enum", "const", "pattern", "format"))
        self.is_set = self._rules.get("uniqueItems") is True

    def child(self, name: object) -> "Schema":
        if not self._rules:
            return self
        properties = self._rules.get("properties")
        known = properties.get(name) if isinstance(properties, Mapping) else None
        return Schema(self._root, known or self._rules.get("items") or {})

    def is_default(self, value: object) -> bool:
        return "default" in self._rules and self._rules["default"] == value

    def problem(self, value: object) -> str | None:
        """Why `value` is not valid. A null passes, as models write one for what they leave out."""
        if not self._root:
            return None
        try:
            errors = self._validator.iter_errors(value)
            return next((e.message[:200] for e in errors if e.instance is not None), None)
        except Exception:  # The provider took this schema, so the reply must not suffer for it.
            return None

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator
        from referencing import Registry

        # With a registry of its own, it never fetches a `$ref` from the network.
        return Draft202012Validator(self._root, registry=Registry())

    def _merged(self, part: object, depth: int) -> dict[str, Any]:
        """The rules of `part`, with those of what it refers to and of its alternatives."""
        if not isinstance(part, Mapping) or depth > 3:
            return {}
        others = [x for key in ("anyOf", "allOf", "oneOf") for x in part.get(key) or ()]
        if isinstance(part.get("$ref"), str):
            target: Any = self._root
            for step in part["$ref"].split("/")[1:]:
                target = target.get(step) if isinstance(target, Mapping) else None
            others.append(target)
        inherited = (self._merged(other, depth + 1) for other in others)
        return {key: rule for rules in (*inherited, part) for key, rule in rules.items()}
