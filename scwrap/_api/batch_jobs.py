"""A provider's batch jobs, kept in the file of samples so that none is lost or submitted twice."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any

from scwrap._backends.faults import diagnose
from scwrap._backends.formats.base import Json
from scwrap._datasets.saved import JOBS, Saved
from scwrap._wrap.batch_services import Answer, BatchService, Status

# Seconds between two looks at a job. The wait grows from the first to the longest.
FIRST_WAIT, LONGEST_WAIT = 0.25, 60


def unfinished_jobs(saved: Saved) -> dict[str, Json]:
    """By tag, each job whose answers are not saved yet: its `round`, `requests` and any `id`."""
    facts = saved.load(JOBS).facts
    return {tag: job for tag, job in facts.items() if tag != "key" and not job.get("done")}


class Jobs:
    def __init__(self, service: BatchService, saved: Saved, tell: Callable[[str], object]) -> None:
        self._service, self._saved, self._tell = service, saved, tell
        self._lines: IO[bytes] | None = None
        self._tag, self._requests = "", 0

    async def add(self, name: str, body: Json, round_: int) -> None:
        """Add a request to the job that is being filled, which is submitted once it is full."""
        service = self._service
        size = len(json.dumps(body)) + 200
        is_full = self._lines and self._lines.tell() + size > service.most_bytes
        if is_full or self._requests == service.most_requests:
            await self.submit(round_)
        if self._lines is None:
            self._lines, self._tag = TemporaryFile(), secrets.token_hex(5)  # noqa: SIM115
        self._lines.write(json.dumps(service.line(f"{self._tag}_{name}", body)).encode() + b"\n")
        self._requests += 1

    async def submit(self, round_: int) -> None:
        lines, job = self._lines, {"round": round_, "requests": self._requests}
        self._lines, self._requests = None, 0
        if lines is None:
            return
        with lines:
            lines.seek(0)
            self._note(self._tag, job)  # First, so that after a crash we know to look for it.
            try:
                job_id = await self._service.submit(self._tag, lines)
            except Exception as error:
                if 400 <= (diagnose(error).status or 0) < 500:  # Then there is surely no job.
                    self._note(self._tag, job | {"done": True})
                raise
        self._note(self._tag, job | {"id": job_id})
        self._tell(f"Round {round_}: {job['requests']:,} requests are in batch job {job_id}.")

    async def answers(self) -> AsyncIterator[Answer]:
        """Wait for each unfinished job, and yield its answers, named as their requests were."""
        refusal = None
        for tag, job in unfinished_jobs(self._saved).items():
            facts = self._saved.load(JOBS).facts
            known = {each.get("id") for name, each in facts.items() if name != "key"}
            ids = (
                [job["id"]]
                if "id" in job
                else await self._service.candidates(tag, job["requests"], known)
            )
            for job_id in ids:
                status, is_ours = await self._ended(job_id, job["requests"]), False
                refusal = refusal or (status.problem and f"{job_id} was refused: {status.problem}")
                async for answer in self._answers_of(job_id):
                    own_tag, _, name = answer.request_id.partition("_")
                    if not (is_ours := own_tag == tag):
                        break
                    yield answer._replace(request_id=name)
                if is_ours:
                    job = job | {"id": job_id}
                    break
            self._note(tag, job | {"done": True})
        if refusal:
            raise RuntimeError(f"The batch job {refusal}. If it was too large, use a lower limit.")

    def advice(self) -> str | None:
        """For a run that is left while jobs go on."""
        with suppress(Exception):
            if ids := [job["id"] for job in unfinished_jobs(self._saved).values() if "id" in job]:
                cancel = "; ".join(map(self._service.how_to_cancel.format, ids))
                return (
                    "The provider's batch job goes on. To collect it, run again with the samples "
                    f"in {self._saved.path} (save= or --save). To cancel it: {cancel}"
                )
        return None

    def close(self) -> None:
        if self._lines:
            self._lines.close()

    async def _answers_of(self, job_id: str) -> AsyncIterator[Answer]:
        try:
            async for answer in self._service.answers(job_id):
                yield answer
        except Exception as error:
            if diagnose(error).status not in (404, 410):  # Results are kept for about a month.
                raise

    async def _ended(self, job_id: str, requests: int) -> Status:
        wait, done = FIRST_WAIT, 0
        while True:
            try:
                status = await self._service.status(job_id)
            except Exception as error:  # A day is long enough for a network to come and go.
                if not diagnose(error).is_transient:
                    raise
            else:
                if status.has_ended:
                    return status
                if status.done > done:
                    self._tell(
                        f"{job_id}: {(done := status.done):,} of {requests:,} requests done."
                    )
            await asyncio.sleep(wait)
            wait = min(1.5 * wait, LONGEST_WAIT)

    def _note(self, tag: str, job: dict[str, Any]) -> None:
        self._saved.note(self._saved.load(JOBS), **{tag: job})
        self._saved.sync()
