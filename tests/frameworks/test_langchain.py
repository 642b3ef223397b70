import copy
import json
import operator
from functools import reduce

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.runnables import ConfigurableField
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from scripted import KEY, Provider, Say, answers
from test_frameworks import OSLO, Weather, outvoted

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore")

KINDS = {
    "chat": lambda url: ChatOpenAI(model="m", base_url=url, api_key=KEY, stream_usage=True),
    "responses": lambda url: ChatOpenAI(
        model="m", base_url=url, api_key=KEY, use_responses_api=True
    ),
    "anthropic": lambda url: ChatAnthropic(model="m", base_url=url, api_key=KEY, max_tokens=99),
}
WRONG_FIRST = answers(41, 42, 42)


@pytest.fixture(params=KINDS)
def bare_on(request, serve):
    return lambda provider: KINDS[request.param](serve(provider))


async def in_every_way(model, question, **config):
    yield model.invoke(question, config)
    yield await model.ainvoke(question, config)
    yield reduce(operator.add, model.stream(question, config))
    yield reduce(operator.add, [chunk async for chunk in model.astream(question, config)])
    yield model.batch([question], config)[0]


async def test_every_route_votes_and_the_original_does_not(bare_on):
    bare = bare_on(provider := Provider(WRONG_FIRST, max_n=1))
    model, bill = scwrap.wrap(bare, n=3, concurrency=1), UsageMetadataCallbackHandler()
    assert isinstance(model, type(bare))
    async for message in in_every_way(model, "What is 6 times 7?", callbacks=[bill]):
        result = scwrap.result_of(copy.deepcopy(message))
        assert (message.text, result.tally[0].count) == ("Path 1. The answer is 42.", 2)
        assert message.usage_metadata["total_tokens"] == 16
    assert bill.usage_metadata["m"]["total_tokens"] == 5 * 3 * 16
    for once in (bare, scwrap.unwrap(model)):
        with pytest.raises(ValueError, match="carries no vote"):
            scwrap.result_of(once.invoke("What is 6 times 7?"))
    assert len(provider.bodies) == 5 * 3 + 2


async def test_structured_output_and_bound_tools_vote(bare_on):
    bare = bare_on(Provider(outvoted("Weather", OSLO | {"degrees": 40}, OSLO)))
    model = scwrap.wrap(bare, n=3, concurrency=1)
    extract = model.with_structured_output(Weather, method="function_calling", include_raw=True)
    found = await extract.ainvoke("How warm is Oslo?")
    assert (found["parsed"], scwrap.result_of(found["raw"]).tally[0].count) == (Weather(**OSLO), 2)
    bound = scwrap.wrap(bare.bind_tools([Weather]), n=3, concurrency=1)
    assert bound.invoke("How warm is Oslo?").tool_calls[0]["args"] == OSLO


async def test_a_json_schema_votes(bare_on):
    script = [json.dumps(each) for each in (OSLO | {"degrees": 40}, OSLO, OSLO)]
    model = scwrap.wrap(bare_on(Provider(script)), n=3, concurrency=1)
    extract = model.with_structured_output(Weather, method="json_schema")
    assert extract.invoke("How warm?") == await extract.ainvoke("How warm?") == Weather(**OSLO)


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_langgraph_agent_runs_the_winning_calls(bare_on, streamed):
    def measure(city: str) -> int:
        """The temperature."""
        ran.append(city)
        return 4

    script, ran = [*outvoted("measure", {"city": "Rome"}, {"city": "Oslo"}), *answers(40, 4, 4)], []
    model = scwrap.wrap(bare_on(Provider(script)), n=3, concurrency=1)
    agent = create_agent(model, [measure], checkpointer=InMemorySaver())
    call = {"messages": "How warm is Oslo?"}, {"configurable": {"thread_id": "1"}}
    with scwrap.record() as votes:
        if streamed:
            parts = [x async for x in agent.astream(*call, stream_mode=["messages", "values"])]
            state = parts[-1][1]
        else:
            state = await agent.ainvoke(*call)
    assert (ran, len(votes), scwrap.result_of(state["messages"][-1]).answer) == (["Oslo"], 2, "4")
    stored = (await agent.aget_state(call[1])).values["messages"][-1]
    assert json.loads(stored.response_metadata["scwrap"])["answer"] == "4"
    assert stored.usage_metadata["total_tokens"] == 16


@pytest.mark.parametrize(("tokens", "is_summarised"), [(2_900, False), (8_100, True)])
def test_a_conversation_is_summarised_when_the_bare_models_would_be(bare_on, tokens, is_summarised):
    provider = Provider([Say("The answer is 42.", prompt=(tokens, 0, 0))], max_n=1)
    model = scwrap.wrap(bare_on(provider))
    summaries = SummarizationMiddleware(model, trigger=("tokens", 8_000), keep=("messages", 1))
    agent = create_agent(model, middleware=[summaries])
    messages = agent.invoke({"messages": "What is 6 times 7?"})["messages"]
    messages = agent.invoke({"messages": [*messages, ("user", "Are you sure?")]})["messages"]
    assert (messages[0].text != "What is 6 times 7?") == is_summarised


def test_a_model_that_is_rebuilt_or_cached_still_votes(bare_on):
    bare = bare_on(Provider(answers(41, 41, 42, 42)))
    bare.cache = InMemoryCache()
    bare.invoke("What is 6 times 7?")
    model = scwrap.wrap(bare, n=3, concurrency=1)
    assert scwrap.result_of(model.invoke("What is 6 times 7?")).answer == "42"
    flexible = model.configurable_fields(max_tokens=ConfigurableField("cap"))
    message = flexible.invoke("And 7 times 6?", {"configurable": {"cap": 50}})
    assert len(scwrap.result_of(message).samples) == 3


def test_a_chain_is_refused_with_the_fix(bare_on):
    with pytest.raises(TypeError, match="Wrap the model before"):
        scwrap.wrap(bare_on(Provider()) | str)
