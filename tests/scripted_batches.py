"""OpenAI's Batch API and Anthropic's Message Batches on a loopback port, with their states."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web
from scripted import Provider, serving

OPENAI_STATES = ("validating", "in_progress", "finalizing")


@dataclass
class BatchJob:
    id: str
    requests: list  # (custom id, body)
    metadata: dict | None = None
    looks: int = 0
    state: str | None = None  # How it ended.
    results: list = field(default_factory=list)  # (custom id, status or "expired", body)


class BatchProvider(Provider):
    """A job ends after `looks` looks at it. `fate(job, place)` may say "expired" of a request."""

    def __init__(self, *arguments, looks=3, **settings):
        super().__init__(*arguments, **settings)
        self.looks, self.jobs, self.files, self.live = looks, {}, {}, []
        self.fate = lambda job, place: None
        self.on_submit = lambda job: None  # It may give the response, as a failing server would.
        self.on_look = lambda job: None
        self.refusal = None

    @contextmanager
    def listening(self):
        with serving(self.handle) as url:
            self.url = url
            yield url

    def add_job(self, requests, metadata=None):
        job = BatchJob(f"batch_{len(self.jobs)}", requests, metadata)
        self.jobs[job.id] = job
        return job

    async def handle(self, request):
        is_claude = request.path.startswith("/v1/messages/batches")
        describe = self._as_anthropic if is_claude else self._as_openai
        match request.method, request.path.replace("/messages/batches", "/batches").split("/")[2:]:
            case "POST", ["files"]:
                name = f"file_{len(self.files)}"
                self.files[name] = (await request.post())["file"].file.read()
                return web.json_response({"id": name, "object": "file"})
            case "POST", ["batches"]:
                job = self._submit(await request.json())
                return self.on_submit(job) or web.json_response(describe(job))
            case "GET", ["batches"]:
                return web.json_response(self._page(request.query, describe))
            case "GET", ["batches", name]:
                self._advance(self.jobs[name])
                return web.json_response(describe(self.jobs[name]))
            case "GET", ["batches", name, "results"]:
                return _lines(_anthropic_line(*each) for each in self.jobs[name].results)
            case "GET", ["files", name, "content"]:
                kind, _, job = name.partition("-")
                own = [x for x in self.jobs[job].results if (x[1] == 200) == (kind == "output")]
                return _lines(_openai_line(*each) for each in own)
        content = await request.read()
        self.live.append(json.loads(content))
        raw = self.answer(request.path, content)
        headers = {"content-type": "application/json"} | raw.headers
        return web.Response(status=raw.status, body=raw.content, headers=headers)

    def _submit(self, given):
        if "requests" in given:
            requests = [(line["custom_id"], line["params"]) for line in given["requests"]]
        else:
            lines = map(json.loads, self.files.pop(given["input_file_id"]).splitlines())
            requests = [(line["custom_id"], line["body"]) for line in lines]
        names = [name for name, _ in requests]
        assert len(set(names)) == len(names) and max(map(len, names)) <= 64
        assert not any("stream" in body for _, body in requests)
        return self.add_job(requests, given.get("metadata", "anthropic"))

    def _advance(self, job):
        job.looks += 1
        self.on_look(job)
        if job.state or job.looks <= self.looks:
            return
        if self.refusal:
            job.state = "failed"
            return
        job.state = "completed"
        path = "/v1/messages" if job.metadata == "anthropic" else "/v1/chat/completions"
        for place, (name, body) in enumerate(job.requests):
            if self.fate(job, place) == "expired":
                job.state = "expired"
                job.results.append((name, "expired", None))
            else:
                raw = self.answer(path, json.dumps(body))
                job.results.append((name, raw.status, raw.body))
        job.results.reverse()  # They come in no set order.

    def _page(self, query, describe):
        names = list(reversed(self.jobs))
        after = query.get("after") or query.get("after_id")
        names = names[names.index(after) + 1 :] if after else names
        limit = int(query.get("limit", 20))
        data = [describe(self.jobs[name]) for name in names[:limit]]
        return {"data": data, "has_more": len(names) > limit}

    def _as_openai(self, job):
        good = sum(status == 200 for _, status, _ in job.results)
        bad = len(job.results) - good
        errors = [{"code": self.refusal, "message": "Too many."}] if job.state == "failed" else []
        return {
            "id": job.id,
            "status": job.state or OPENAI_STATES[min(job.looks, 2)],
            "metadata": job.metadata,
            "request_counts": {"total": len(job.requests), "completed": good, "failed": bad},
            "output_file_id": f"output-{job.id}" if good else None,
            "error_file_id": f"error-{job.id}" if bad else None,
            "errors": {"data": errors} if errors else None,
        }

    def _as_anthropic(self, job):
        counts = dict.fromkeys(("succeeded", "errored", "canceled", "expired"), 0)
        for result in job.results:
            counts[_anthropic_line(*result)["result"]["type"]] += 1
        results = f"{self.url}/v1/messages/batches/{job.id}/results"
        return {
            "id": job.id,
            "processing_status": "ended" if job.state else "in_progress",
            "request_counts": counts | {"processing": 0 if job.state else len(job.requests)},
            "results_url": results if job.state else None,
        }


def _lines(records):
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return web.Response(body=text.encode(), content_type="application/binary")


def _openai_line(name, status, body):
    if status == "expired":
        error = {"code": "batch_expired", "message": "This request expired."}
        return {"custom_id": name, "response": None, "error": error}
    return {"custom_id": name, "response": {"status_code": status, "body": body}, "error": None}


def _anthropic_line(name, status, body):
    if status == "expired":
        result = {"type": "expired"}
    elif status == 200:
        result = {"type": "succeeded", "message": body}
    else:
        error = {"type": "error", "error": {"type": "api_error"} | body["error"]}
        result = {"type": "errored", "error": error}
    return {"custom_id": name, "result": result}
