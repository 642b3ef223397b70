import pytest
from proxies import proxy
from scripted import KEY, QUESTION, Provider, answers

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("model", ["openai/m", "anthropic/m"])
def test_litellm(model, serve):
    import litellm

    upstream = serve(Provider(answers(41, 42, 42)))
    with proxy("--upstream", upstream, "-n", "3", "--concurrency", "1") as (_, url):
        base = url + "/v1" * model.startswith("openai")
        reply = litellm.completion(model, QUESTION, api_base=base, api_key=KEY, max_tokens=99)
    assert reply.choices[0].message.content == "Path 1. The answer is 42."
    assert reply._hidden_params["additional_headers"]["llm_provider-x-scwrap-answer"] == "42"


def test_dspy(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path))
    import dspy

    script = [
        f"<plan>\n{why}\n</plan>\n\n<answer>\n{answer}\n</answer>"
        for why, answer in [("I guess.", 41), ("Six sevens.", 42), ("Seven sixes.", 42)]
    ]
    with proxy("--upstream", serve(Provider(script)), "-n", "3") as (_, url):
        model = dspy.LM("openai/m", api_base=f"{url}/v1", api_key=KEY, cache=False)
        with dspy.context(lm=model):
            prediction = dspy.ChainOfThought("question -> answer: int")(question="6 times 7?")
    assert prediction.answer == 42
    # It hides the headers, but its usage shows the three samples.
    assert model.history[-1]["usage"]["completion_tokens"] == sum(len(x.split(" ")) for x in script)
