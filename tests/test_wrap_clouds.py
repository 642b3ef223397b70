"""Anthropic's clients for other clouds, which build their resources and streams differently."""

import base64
import json
import struct
import zlib

import anthropic
import httpx2
import pytest
from scripted import KEY, Provider
from test_wrap import CLAUDE, SPLIT, WINNER, done
from test_wrap_streams import events_of

import scwrap

SETTINGS = {
    "Bedrock": {"api_key": KEY, "aws_region": "us-east-1"},
    "Vertex": {"access_token": KEY, "region": "us-east5", "project_id": "p"},
}


def amazon_frame(event):
    headers = b"\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"
    payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
    sizes = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = sizes + struct.pack(">I", zlib.crc32(sizes)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


@pytest.mark.parametrize("prefix", ["Async", ""])
@pytest.mark.parametrize("cloud", SETTINGS)
async def test_a_cloud_client_votes_streamed_or_not(cloud, prefix):
    provider = Provider(SPLIT)

    def handle(request):
        stream = "stream" in request.url.path.lower()
        raw = provider.answer("/v1/messages", json.dumps({"stream": stream}))
        if stream and cloud == "Bedrock":
            events = [line[6:] for line in raw.content.splitlines() if line.startswith(b"data:")]
            return httpx2.Response(200, content=b"".join(map(amazon_frame, events)))
        headers = {"content-type": "application/json"} | raw.headers
        return httpx2.Response(200, content=raw.content, headers=headers)

    http = getattr(httpx2, f"{prefix}Client")(transport=httpx2.MockTransport(handle))
    kind = getattr(anthropic, f"{prefix}Anthropic{cloud}")
    bare = kind(base_url="https://127.0.0.1:9", http_client=http, **SETTINGS[cloud])
    client = scwrap.wrap(bare, n=5, concurrency=1)
    for resource in (client.messages, client.beta.messages):
        assert (await done(resource.create(**CLAUDE))).content[0].text == WINNER
        events = await events_of(await done(resource.create(**CLAUDE, stream=True)))
        assert "".join(e.delta.text for e in events if e.type == "content_block_delta") == WINNER
    await done(bare.messages.create(**CLAUDE))
    assert len(provider.bodies) == 21
