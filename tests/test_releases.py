"""What a release stored opens whole in this version."""

import json
import pickle
import shutil
from pathlib import Path

from scripted import Provider

import scwrap

STORED = Path(__file__).parent / "data" / "release-0.1.0"


def holds(now, before):
    if isinstance(before, dict):
        return all(holds(now[name], value) for name, value in before.items())
    if isinstance(before, list):
        return all(holds(*pair) for pair in zip(now, before, strict=True))
    return now == before


def test_a_pickled_result():
    result = pickle.loads((STORED / "result.pickle").read_bytes())
    assert holds(result.to_dict(), json.loads((STORED / "result.json").read_text()))
    assert (result.declined, result.samples[0].model, result.usage.cached_tokens) == (
        False,
        None,
        0,
    )
    assert pickle.loads(pickle.dumps(result)) == result


async def test_a_saved_run_resumes_for_nothing(tmp_path):
    path = shutil.copy(STORED / "run.samples.jsonl", tmp_path)
    lines = [json.loads(line) for line in (STORED / "run.samples.jsonl").read_text().splitlines()]
    prompts, provider = [line["question"] for line in lines if "question" in line], Provider()
    model = scwrap.OpenAIBackend("m", client=provider.openai())
    votes = scwrap.complete_many(prompts, model, save=path, max_tokens=200, concurrency=1)
    results = [result async for _, result in votes]
    call = [{"name": "look_up", "arguments": {"city": "Oslo"}}]
    assert [result.answer for result in results] == ["42", "13", None, call, "42"]
    texts = [sample.text for result in results for sample in result.samples]
    assert (texts, provider.bodies) == ([line["text"] for line in lines if "text" in line], [])
