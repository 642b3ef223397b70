"""Programs that others wrote go on working when they are handed a wrapped client."""

import json
from typing import Literal

import instructor
import pydantic
import pydantic_ai
import pytest
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider
from scripted import Provider, Say

import scwrap


class Weather(pydantic.BaseModel):
    city: str
    degrees: int


class Step(pydantic.BaseModel):
    action: Literal["look_up", "finish"]
    value: str


def calls(name, *arguments):
    return [Say(calls=[(name, json.dumps(each))]) for each in arguments]


def outvoted(name, wrong, right):
    """Three samples, of which the first is wrong, as a bare client would have it."""
    return calls(name, wrong, right, right)


OSLO = {"city": "Oslo", "degrees": 4}
MODELS = {
    "chat": lambda p: OpenAIChatModel(
        "m", provider=OpenAIProvider(openai_client=scwrap.wrap(p.openai(), n=3))
    ),
    "responses": lambda p: OpenAIResponsesModel(
        "m", provider=OpenAIProvider(openai_client=scwrap.wrap(p.openai(), n=3))
    ),
    "messages": lambda p: AnthropicModel(
        "m", provider=AnthropicProvider(anthropic_client=scwrap.wrap(p.anthropic(), n=3))
    ),
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("model", MODELS)
async def test_pydantic_ai_runs_a_tool_loop_to_a_structured_output(model, streamed):
    provider = Provider(
        [
            *outvoted("locate", {"who": "Bo"}, {"who": "me"}),
            *outvoted("measure", {"city": "Rome"}, {"city": "Oslo"}),
            *outvoted("final_result", OSLO | {"degrees": 40}, OSLO),
        ]
    )
    agent, ran = pydantic_ai.Agent(MODELS[model](provider), output_type=Weather), []

    @agent.tool_plain
    async def locate(who: str) -> str:
        ran.append(who)
        return "Oslo"

    @agent.tool_plain
    async def measure(city: str) -> int:
        ran.append(city)
        return 4

    with scwrap.record() as votes:
        if streamed:
            async with agent.run_stream("How warm is it here?") as run:
                output = await run.get_output()
        else:
            output = (run := await agent.run("How warm is it here?")).output
    assert [vote.tally[0].count for vote in votes] == [2, 2, 2]
    assert (output, ran) == (Weather(**OSLO), ["me", "Oslo"])
    assert run.usage.output_tokens == 9


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
async def test_instructor_extracts_and_runs_a_tool_loop(sdk):
    look_up, finish = {"action": "look_up", "value": "Oslo"}, {"action": "finish", "value": "4"}
    provider = Provider(
        [
            *outvoted("Weather", OSLO | {"degrees": 40}, OSLO),
            *outvoted("Step", finish, look_up),
            *outvoted("Step", look_up, finish),
        ]
    )
    client = getattr(instructor, f"from_{sdk}")(scwrap.wrap(getattr(provider, sdk)(), n=3))
    messages = [{"role": "user", "content": "How warm is Oslo?"}]

    async def ask(shape):
        return await client.create(
            model="m", max_tokens=99, messages=messages, response_model=shape
        )

    with scwrap.record() as votes:
        assert (await ask(Weather)).model_dump() == OSLO
    assert votes[0].agreement == pytest.approx(2 / 3)
    while (step := await ask(Step)).action != "finish":
        messages.append({"role": "user", "content": f"{step.value} has 4 degrees."})
    assert (step.value, len(messages)) == ("4", 2)
