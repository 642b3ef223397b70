"""What an error means, whichever SDK raised it."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# Shorter keys are placeholders such as "none", and hiding those would garble messages.
MIN_KEY_LENGTH = 8

_BILLING = re.compile(
    r"insufficient_quota|credit[_ ]balance|billing_(not_active|error|hard_limit)"
    r"|_spend_limit_(exceeded|reached)|usage_limit_exceeded"
)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long")
# The server rejects what the model wrote, and not what we sent.
_BAD_GENERATION = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
_MAY_PASS = {"APIConnectionError", "RequestError", "RetryableError"}
# An error inside an HTTP 200 has a type in place of a status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


class BackendError(Exception):
    """A llama.cpp server failed. OpenAI's and Anthropic's failures keep their SDK's own types."""

    def __init__(
        self,
        message: str,
        *,
        status_code: int | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status_code = status_code
        self.body = body
        self.headers = headers or {}


@dataclass(frozen=True, slots=True)
class Fault:
    status: int | None
    text: str  # Every word of the server's error, in lower case.
    param: str | None  # The parameter that the server blames.
    is_bad_generation: bool
    headers: Mapping[str, str]
    causes: frozenset[str]  # The class names of the error and of those that led to it.

    @property
    def is_billing(self) -> bool:
        if self.status == 402:  # With a time to wait, only the credit in flight is used up.
            return self.retry_after is None
        return self.status is not None and bool(_BILLING.search(self.text))

    @property
    def is_about_account(self) -> bool:
        return self.status in (401, 402) or self.is_billing

    @property
    def is_too_long(self) -> bool:
        return bool(_TOO_LONG.search(self.text))

    @property
    def is_unreachable(self) -> bool:
        return not self.causes.isdisjoint({"ConnectError", "ConnectTimeout"})

    @property
    def is_timeout(self) -> bool:
        return self.status in (408, 504, 524) or any("Timeout" in name for name in self.causes)

    @property
    def is_transient(self) -> bool:
        """Whether the same request could succeed if it were sent again."""
        if self.status is None:
            return not self.causes.isdisjoint(_MAY_PASS)
        if self.is_billing:
            return False
        advice = self.headers.get("x-should-retry")
        if advice in ("true", "false"):
            return advice == "true"
        return self.status in (402, 408, 409, 429) or self.status >= 500

    @property
    def is_refusal(self) -> bool:
        """Whether the server will not take this request, and may take a different one."""
        is_other = self.is_transient or self.is_about_account or self.is_bad_generation
        return self.status not in (None, 429) and not is_other

    @property
    def is_crash(self) -> bool:
        """Whether the server broke while it worked, as some do on a parameter they do not know."""
        if self.status is not None:
            return self.status in (500, 501, 502)
        return self.is_transient and not self.is_timeout and not self.is_unreachable

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks us to wait."""
        from email.utils import parsedate_to_datetime

        for name, seconds_in in (
            ("retry-after-ms", lambda value: float(value) / 1000),
            ("retry-after", float),
            ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
        ):
            with suppress(KeyError, ValueError):
                if 0 <= (seconds := seconds_in(self.headers[name])) < math.inf:
                    return float(seconds)
        return None


def diagnose(error: BaseException) -> Fault:
    """Read an error by its shape, so that neither SDK has to be imported."""
    body: Any = getattr(error, "body", None)
    detail = body[0] if isinstance(body, list) and body else body
    detail = detail.get("error", detail) if isinstance(detail, dict) else None
    detail = detail if isinstance(detail, dict) else {}
    code, kind = str(detail.get("code")), str(detail.get("type"))
    response = getattr(error, "response", error)
    status = getattr(response, "status_code", None)
    if status == 200:
        named = _STATUS_OF_TYPE.get(code) or _STATUS_OF_TYPE.get(kind, 500)
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else named
    is_bad_generation = code in _BAD_GENERATION or "failed_generation" in detail
    return Fault(
        status=status if isinstance(status, int) else None,
        text="" if is_bad_generation else " ".join(_strings(body)).lower(),
        param="model" if code == "model_not_found" else str(detail.get("param") or "") or None,
        is_bad_generation=is_bad_generation,
        headers=getattr(response, "headers", None) or {},
        causes=frozenset(kind.__name__ for e in _chain(error) for kind in type(e).__mro__),
    )


def redact(error: BaseException, keys: Iterable[object]) -> None:
    """Servers quote a wrong key back, and HTTP libraries quote a malformed one."""
    for key in keys:
        if isinstance(key, str) and len(key := key.strip()) >= MIN_KEY_LENGTH:
            for link in _chain(error):
                link.args = _hide(link.args, key)
                for name in vars(link).keys() & {"message", "api_message", "body"}:
                    setattr(link, name, _hide(getattr(link, name), key))


def _hide(value: Any, key: str) -> Any:
    if isinstance(value, str):
        return value.replace(key, "[key]")
    if isinstance(value, dict):
        return {name: _hide(item, key) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_hide(item, key) for item in value)
    return value


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):  # A chain can be a cycle.
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
