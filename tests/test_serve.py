"""The proxy, run as its command runs it, between real clients and a scripted server."""

import asyncio
import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import unquote

import anthropic
import httpx
import openai
import pytest
from aiohttp import web
from conftest import TEST_MODEL
from proxies import proxy
from scripted import KEY, Provider, Raw, Say, answers, error, serving
from test_wrap import CHAT, RESPONSES, ROUTES, WINNER

from scwrap._cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

QUICK = """
from scwrap._serve import proxy, responses
proxy.HEADERS_SECONDS, responses.KEEP_ALIVE_SECONDS = 1, 0.1
"""


@pytest.fixture(scope="module")
def running():
    state = SimpleNamespace(provider=None, seen=[])

    async def handle(request):
        state.seen.append(request)
        raw = state.provider.answer(request.path, await request.read())
        with state.provider.busy():
            await asyncio.sleep(raw.delay)
        headers = {"content-type": "application/json", "set-cookie": "who=first"} | raw.headers
        return web.Response(status=raw.status, body=raw.content, headers=headers)

    flags = "-n", "3", "--max-body", "1", "--allow-origin", "https://app.test"
    with (
        serving(handle) as upstream,
        proxy("--upstream", f"{upstream}/v1", *flags, before=QUICK) as (_, url),
    ):
        state.url, state.upstream = url, upstream
        yield state


@pytest.fixture
def at(running, request):
    """The proxy, and a client with a key that it has not seen."""
    running.provider, running.seen = Provider(answers(41, 42, 42)), []
    running.key = f"{KEY}-{hash(request.node.name)}"
    headers = {"authorization": f"Bearer {running.key}"}
    with httpx.Client(base_url=running.url, headers=headers, trust_env=False, timeout=30) as client:
        running.http = client
        running.post = lambda body=CHAT, **more: client.post(
            "/v1/chat/completions", json=body, **more
        )
        yield running


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ["chat", "responses", "legacy", "messages"])
def test_every_format_votes(at, route, stream):
    name, resource, arguments, text_of = ROUTES[route]
    kind, base = (
        (anthropic.Anthropic, at.url) if name == "Anthropic" else (openai.OpenAI, f"{at.url}/v1")
    )
    with kind(base_url=base, api_key=at.key) as client:
        raw = resource(client).with_raw_response.create(**arguments, stream=stream)
        said = (
            "".join(e.to_json(warnings=False) for e in raw.parse())
            if stream
            else text_of(raw.parse())
        )
    assert ("42" in said, "41" in said) == (True, False)
    told = [raw.headers[f"x-scwrap-{name}"] for name in ("answer", "agreement", "samples")]
    assert told == ["42", "0.6667", "3"]
    assert 0 < float(raw.headers["x-scwrap-confidence"]) < 1
    assert all(at.key in str(request.headers) for request in at.seen)


def test_the_answer_in_a_header_is_encoded_and_bounded(at):
    at.provider = Provider([json.dumps({"name": "Zoë\r\nx-evil: 1", "ids": list(range(900))})])
    reply = at.post()
    assert "x-evil" not in reply.headers
    assert len(reply.headers["x-scwrap-answer"]) <= 1000
    assert unquote(reply.headers["x-scwrap-answer"]).startswith('{"name": "Zoë')


@pytest.mark.parametrize(("asked", "samples"), [("2", 2), ("99", 3), ("1", 1), ("off", 1)])
def test_a_header_can_lower_n_but_not_raise_it(at, asked, samples):
    assert at.post(headers={"x-scwrap-n": asked}).headers["x-scwrap-samples"] == str(samples)
    assert sum(body.get("n", 1) for body in at.provider.bodies) == samples
    assert not any("x-scwrap-n" in request.headers for request in at.seen)


def test_a_call_that_must_go_once_does_and_says_why(at):
    reply = at.http.post("/v1/responses", json=RESPONSES | {"conversation": "c"})
    assert (reply.headers["x-scwrap-stop-reason"], len(at.seen)) == ("side_effects", 1)


def test_other_paths_pass_through_and_redirects_are_not_followed(at):
    at.provider = Provider([Raw(307, {"data": 1}, {"location": f"{at.upstream}/elsewhere"})])
    for method, path in (("GET", "/v1/models?a=b"), ("POST", "/v1/threads/t/messages")):
        reply = at.http.request(method, path)
        assert (reply.status_code, reply.json(), at.seen[-1].path_qs) == (307, {"data": 1}, path)
    assert (len(at.seen), at.http.get("/health").json()) == (2, {"status": "ok"})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("fault", [error(401), error(429), Raw(418, b"tea"), error(503)], ids=str)
def test_an_upstream_error_keeps_its_status_and_body(at, fault, stream):
    at.provider = Provider([fault])
    reply = at.post(CHAT | {"stream": stream})
    assert (reply.status_code, reply.content) == (fault.status, fault.content)


def test_it_lends_no_key_and_no_cookie(at):
    at.post()
    httpx.post(f"{at.url}/v1/chat/completions", json=CHAT, trust_env=False)
    assert not {"authorization", "x-api-key", "cookie"} & set(map(str.lower, at.seen[-1].headers))


def test_one_callers_trouble_is_no_others(at):
    at.provider = Provider(rule=lambda body: "logprobs" in body and error(400, "No logprobs."))
    at.post()
    at.provider = Provider([error(429, headers={"retry-after": "60"}), *[WINNER] * 3])
    assert at.post().headers["retry-after"] == "60"
    assert at.post(headers={"authorization": "Bearer other"}).status_code == 200
    assert ["logprobs" in body for body in at.provider.bodies] == [False, True]


@pytest.mark.parametrize(
    "target", ["//127.0.0.1:9/x", "/@127.0.0.1:9", "http://127.0.0.1:9/x", "/v1/%2e%2e/x"]
)
def test_no_path_or_header_leads_anywhere_but_the_upstream(at, target):
    connection = http.client.HTTPConnection(at.url.removeprefix("http://"))
    connection.request(
        "GET", target, headers={"host": "localhost", "x-forwarded-host": "127.0.0.1:9"}
    )
    status = connection.getresponse().status
    connection.close()
    assert (status, len(at.seen)) in ((200, 1), (400, 0))
    assert all(request.path.startswith("/v1/") and ".." not in request.path for request in at.seen)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.test"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "rebound.test:8000"}, 403),
        ({"origin": "https://app.test"}, 200),
        ({"host": "localhost:8000", "sec-fetch-mode": "cors"}, 200),
        ({"x-scwrap-n": "many"}, 400),
    ],
)
def test_web_pages_and_foreign_names_are_refused(at, headers, status):
    assert (at.post(headers=headers).status_code, bool(at.seen)) == (status, status == 200)


@pytest.mark.parametrize(
    ("content", "status"),
    [(b"{", 400), (b"[1]", 400), (b"[" * 100_000, 400), (b"\xff", 400), (b" " * 2**21, 413)],
    ids=["cut", "a list", "deep", "not text", "large"],
)
def test_a_bad_body_is_refused(at, content, status):
    reply = at.http.post("/v1/chat/completions", content=content)
    assert (reply.status_code, "message" in reply.json()["error"], at.seen) == (status, True, [])


@pytest.mark.parametrize("body", [{}, {"messages": 5}, {"messages": [7], "tools": 1}, {"n": 10**6}])
def test_a_request_of_the_wrong_shape_gets_the_upstreams_own_error(at, body):
    at.provider = Provider([error(422, "No.")])
    assert at.post(body).status_code == 422


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("seconds", [0.3, 1.3])
def test_a_client_that_hangs_up_cancels_its_vote(at, stream, seconds):
    at.provider = Provider([Say("never", delay=600)])
    connection = http.client.HTTPConnection(at.url.removeprefix("http://"))
    connection.request("POST", "/v1/responses", json.dumps(RESPONSES | {"stream": stream}))
    until(lambda: at.provider.in_flight == 3)
    time.sleep(seconds)
    connection.close()
    until(lambda: at.provider.cancelled == 3)


def test_a_slow_stream_gets_keep_alives_and_then_the_vote_or_its_error(at):
    at.provider = Provider([Say(WINNER, delay=1.4)])
    reply = at.post(CHAT | {"stream": True})
    assert reply.text.startswith(": keep-alive\n\n: keep-alive")
    assert (": x-scwrap-answer: 42\n" in reply.text, reply.text.endswith("[DONE]\n\n")) == (
        True,
        True,
    )
    at.provider = Provider([Raw(401, {"error": {"message": "Too late."}}, delay=1.4)])
    client = openai.OpenAI(base_url=f"{at.url}/v1", api_key=at.key)
    with client, pytest.raises(openai.APIError, match="Too late"):
        list(client.chat.completions.create(**CHAT, stream=True))


def test_it_finishes_its_votes_on_sigterm_and_logs_no_key_or_prompt(serve):
    upstream = serve(provider := Provider([Say(WINNER, delay=0.5)]))
    with proxy("--upstream", upstream) as (process, url), ThreadPoolExecutor(1) as thread:
        call = thread.submit(
            httpx.post, f"{url}/v1/chat/completions?key={KEY}", json=CHAT, trust_env=False
        )
        until(lambda: provider.in_flight)
        process.terminate()
        assert (call.result().headers["x-scwrap-answer"], process.wait(20)) == ("42", 0)
        assert process.stderr.read() == ""


def test_an_upstream_that_is_down_gives_a_502():
    with proxy("--upstream", "http://127.0.0.1:9") as (_, url):
        reply = httpx.post(f"{url}/v1/chat/completions", json=CHAT, trust_env=False, timeout=30)
    assert (reply.status_code, "ConnectError" in reply.text) == (502, True)


@pytest.mark.parametrize("upstream", ["localhost:9", "ftp://127.0.0.1", "http://me:pw@127.0.0.1:9"])
def test_a_bad_upstream_is_refused(upstream, capsys):
    assert main(["serve", "--upstream", upstream, "--port", "0"]) == 1
    assert "base URL" in capsys.readouterr().err


def test_a_local_model_needs_no_key():
    question = [
        {"role": "user", "content": "What is the capital of France? Answer in one sentence."}
    ]
    flags = "--model", f"local:{TEST_MODEL}", "-n", "5", "--labels", "Paris,Lyon,London"
    with proxy(*flags) as (_, url):
        body = {"messages": question, "max_tokens": 30, "temperature": 0.3}
        reply = httpx.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=120)
    assert (reply.headers["x-scwrap-answer"], reply.headers["x-scwrap-samples"]) == ("Paris", "5")
