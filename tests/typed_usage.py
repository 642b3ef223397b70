"""Checked by mypy in test_package.py: what a type checker knows of each result."""

import re
from enum import Enum
from typing import Any, assert_type

from openai import AsyncOpenAI
from pydantic import BaseModel

import scwrap
from scwrap import Result


class Mood(Enum):
    GLAD = "glad"


class Invoice(BaseModel):
    total: int


async def draw() -> str:
    return "42"


async def execute(sql: str) -> list[int] | None:
    return None


def measure(text: str) -> float | None:
    return None


async def usage(client: AsyncOpenAI) -> None:
    assert_type(scwrap.wrap(client, n=scwrap.Adaptive(max=9), answer=int), AsyncOpenAI)
    assert_type(scwrap.unwrap(client), AsyncOpenAI)
    assert_type(scwrap.vote(["1"]), Result[Any])
    assert_type(scwrap.vote(["1"], answer=int).answer, int | None)
    assert_type(await scwrap.poll(draw, answer=Mood), Result[Mood])
    assert_type(await scwrap.poll(draw, answer=["a", "b"]), Result[str])
    assert_type(await scwrap.poll(draw, answer=execute, n=3), Result[list[int]])
    assert_type(await scwrap.complete("?", model="local", answer=Invoice), Result[Invoice])
    assert_type(await scwrap.complete("?", model="local", answer=measure), Result[float])
    assert_type(await scwrap.complete("?", model="local", answer=re.compile(".")), Result[str])
    assert_type(scwrap.complete_sync("?", model="local", answer=int), Result[int])
    await scwrap.poll(draw, samples=3)  # type: ignore[call-overload]
    await scwrap.complete("?", "local", max_tokens=9, system="Be brief.", extra_body={"top_a": 1})
    await scwrap.complete("?", "local", concurency=2)  # type: ignore[call-overload]
    scwrap.complete_many(["?"], "local", concurency=2)  # type: ignore[call-arg]
    await scwrap.evaluate([("?", 1)], "local", concurency=2)  # type: ignore[call-arg]
    scwrap.wrap(client, concurency=2)  # type: ignore[call-arg]
