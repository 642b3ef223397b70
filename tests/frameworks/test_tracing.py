import anthropic
import openai
import pytest
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from scripted import KEY, QUESTION, Provider, answers, error
from test_wrap import CHAT, CLAUDE, RESPONSES, done

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def exporter():
    memory, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(memory))
    trace.set_tracer_provider(provider)
    OpenAIInstrumentor().instrument()
    yield memory
    OpenAIInstrumentor().uninstrument()


@pytest.fixture
def spans(exporter):
    exporter.clear()
    return exporter.get_finished_spans


@pytest.mark.parametrize("timeout", [None, 60], ids=["whole", "streamed by scwrap"])
@pytest.mark.parametrize("kind", [openai.AsyncOpenAI, openai.OpenAI])
@pytest.mark.parametrize("route", ["chat", "responses", "complete"])
async def test_a_vote_is_the_parent_of_requests_that_keep_their_tokens_and_output(
    route, kind, timeout, spans
):
    bare, model = Provider(answers(41, 42, 42), max_n=1).client(kind), {"model": "gpt-6-sol"}
    client = scwrap.wrap(bare, n=3, timeout=timeout)
    if route == "complete":
        backend = scwrap.OpenAIBackend("gpt-6-sol", client=bare)
        await scwrap.complete(QUESTION, backend, n=3, timeout=timeout)
    elif route == "chat":
        await done(client.chat.completions.create(**CHAT | model))
    else:
        await done(client.responses.create(**RESPONSES | model))
    *requests, vote = spans()
    assert [span.parent.span_id for span in requests] == [vote.context.span_id] * 3
    assert [span.attributes["llm.token_count.completion"] for span in requests] == [6] * 3
    assert all("The answer is" in span.attributes["output.value"] for span in requests)
    told = vote.attributes
    assert (told["scwrap.samples"], told["scwrap.stop_reason"]) == (3, "complete")
    assert (told["scwrap.agreement"], told["scwrap.cost"] > 0) == (pytest.approx(2 / 3), True)
    assert not any(word in vote.to_json() for word in ("times", "answer is"))


@pytest.mark.parametrize("timeout", [None, 60])
async def test_anthropics_own_spans_are_its_children(spans, timeout, serve):
    async with anthropic.AsyncAnthropic(base_url=serve(Provider()), api_key=KEY) as bare:
        await scwrap.wrap(bare, n=2, timeout=timeout).messages.create(**CLAUDE)
    *requests, vote = spans()
    assert [span.parent.span_id for span in requests] == [vote.context.span_id] * 2
    assert [span.attributes["gen_ai.usage.output_tokens"] for span in requests] == [6, 6]


async def test_a_failed_vote_names_its_error_but_does_not_quote_it(spans):
    with pytest.raises(anthropic.BadRequestError):
        await scwrap.wrap(Provider([error(400, "Secret.")]).anthropic()).messages.create(**CLAUDE)
    vote = spans()[-1]
    assert (vote.attributes["error.type"], "Secret" in vote.to_json()) == ("BadRequestError", False)
