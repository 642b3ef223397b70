"""OpenAI's Batch API and Anthropic's Message Batches, behind one interface."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterator
from contextlib import aclosing
from functools import partial
from inspect import isasyncgen
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from scwrap._backends.formats.base import Json
from scwrap._backends.threads import in_thread
from scwrap._wrap.transport import is_async

# The newest jobs among which one whose id was never saved is looked for.
PAGE, MOST_PAGES = 100, 10
_CHAT = "/v1/chat/completions"


class Status(NamedTuple):
    has_ended: bool
    done: int
    problem: str | None = None  # Why the whole job was refused.


class Answer(NamedTuple):
    request_id: str
    reply: Json | None
    problem: str | None


class BatchService(ABC):
    """A job has a `tag` of ours, which its requests' ids start with."""

    most_requests: int
    most_bytes: int
    #: Python that cancels the job with this id.
    how_to_cancel: str

    def __init__(self, client: Any) -> None:
        self._client = client
        self._unretried = client.with_options(max_retries=0)  # A retry could submit a job twice.

    @abstractmethod
    def line(self, request_id: str, body: Json) -> Json: ...

    @abstractmethod
    async def submit(self, tag: str, lines: IO[bytes]) -> str: ...

    @abstractmethod
    async def candidates(self, tag: str, requests: int, known: Collection[str]) -> list[str]:
        """The jobs that may be the one with this tag. Their answers' ids will tell."""

    @abstractmethod
    async def status(self, job: str) -> Status: ...

    @abstractmethod
    def answers(self, job: str) -> AsyncIterator[Answer]: ...

    async def _call(self, method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        call = partial(method, *arguments, **named)
        return await (call() if is_async(self._client) else in_thread(call))

    async def _newest(self, batches: Any, after: str) -> AsyncIterator[Any]:
        place: Json = {}
        for _ in range(MOST_PAGES):
            page = await self._call(batches.list, limit=PAGE, **place)
            for job in page.data:
                yield job
            if not (page.data and page.has_more):
                return
            place = {after: page.data[-1].id}

    async def _each(self, items: Any) -> AsyncGenerator[Any, None]:
        """The items of a download, which is never held whole."""
        try:
            if is_async(self._client):
                async for item in items:
                    yield item
            else:
                while some := await in_thread(lambda: list(islice(items, 1000))):
                    for item in some:
                        yield item
        finally:
            await self._call(items.aclose if isasyncgen(items) else items.close)


class OpenAIBatches(BatchService):
    most_requests, most_bytes = 50_000, 190_000_000
    how_to_cancel = 'openai.OpenAI().batches.cancel("{}")'

    def line(self, request_id: str, body: Json) -> Json:
        return {"custom_id": request_id, "method": "POST", "url": _CHAT, "body": body}

    async def submit(self, tag: str, lines: IO[bytes]) -> str:
        upload = f"scwrap-{tag}.jsonl", lines.read()
        file = await self._call(self._client.files.create, file=upload, purpose="batch")
        job = await self._call(
            self._unretried.batches.create,
            input_file_id=file.id,
            endpoint=_CHAT,
            completion_window="24h",
            metadata={"scwrap": tag},
        )
        return str(job.id)

    async def candidates(self, tag: str, requests: int, known: Collection[str]) -> list[str]:
        jobs = self._newest(self._client.batches, "after")
        return [job.id async for job in jobs if (job.metadata or {}).get("scwrap") == tag]

    async def status(self, job: str) -> Status:
        found = await self._call(self._client.batches.retrieve, job)
        counts, errors = found.request_counts, (found.errors and found.errors.data) or ()
        problem = "; ".join(f"{e.code}: {e.message}" for e in errors[:3]) or "no reason given"
        return Status(
            found.status in ("completed", "failed", "expired", "cancelled"),
            counts.completed + counts.failed if counts else 0,
            problem if found.status == "failed" else None,
        )

    async def answers(self, job: str) -> AsyncIterator[Answer]:
        found = await self._call(self._client.batches.retrieve, job)
        for file in filter(None, (found.output_file_id, found.error_file_id)):
            download = self._client.with_streaming_response.files.content(file)
            lines = _async_lines(download) if is_async(self._client) else _lines(download)
            async for line in self._each(lines):
                response = line.get("response") or {}
                if response.get("status_code") == 200:
                    yield Answer(line["custom_id"], response["body"], None)
                else:
                    error = line.get("error") or (response.get("body") or {}).get("error") or {}
                    yield Answer(line["custom_id"], None, str(error.get("message") or error))


class AnthropicBatches(BatchService):
    # Half of the 256 MB that it takes, as the SDK holds a job in memory several times over.
    most_requests, most_bytes = 100_000, 128_000_000
    how_to_cancel = 'anthropic.Anthropic().messages.batches.cancel("{}")'

    def line(self, request_id: str, body: Json) -> Json:
        return {"custom_id": request_id, "params": body}

    async def submit(self, tag: str, lines: IO[bytes]) -> str:
        requests = list(map(json.loads, lines))
        return str(
            (await self._call(self._unretried.messages.batches.create, requests=requests)).id
        )

    async def candidates(self, tag: str, requests: int, known: Collection[str]) -> list[str]:
        """A job has no field for a tag, so any of the right size may be ours."""
        return [
            job.id
            async for job in self._newest(self._client.messages.batches, "after_id")
            if job.id not in known and sum(job.request_counts.to_dict().values()) == requests
        ]

    async def status(self, job: str) -> Status:
        found = await self._call(self._client.messages.batches.retrieve, job)
        counts = found.request_counts.to_dict()
        return Status(
            found.processing_status == "ended", sum(counts.values()) - counts["processing"]
        )

    async def answers(self, job: str) -> AsyncIterator[Answer]:
        results = await self._call(self._client.messages.batches.results, job)
        async with aclosing(self._each(results)) as lines:
            async for line in lines:
                result = line.result.to_dict(mode="json", warnings=False)
                error = (result.get("error") or {}).get("error") or {}
                problem = None if "message" in result else error.get("message") or result["type"]
                yield Answer(line.custom_id, result.get("message"), problem)


async def _async_lines(download: Any) -> AsyncIterator[Json]:
    async with download as response:
        with TemporaryFile() as file:
            async for chunk in response.iter_bytes():
                file.write(chunk)
            file.seek(0)
            for line in filter(bytes.strip, file):
                yield json.loads(line)


def _lines(download: Any) -> Iterator[Json]:
    # Not `iter_lines`, which also splits at separators that JSON leaves inside its strings.
    with download as response, TemporaryFile() as file:
        file.writelines(response.iter_bytes())
        file.seek(0)
        yield from map(json.loads, filter(bytes.strip, file))
