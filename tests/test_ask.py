"""`scwrap ask`."""

import io
import json
import subprocess
import sys

import pytest
from conftest import TEST_MODEL
from scripted import KEY, Provider, Say, answers, error

from scwrap._cli.main import main

ASK = ["ask", "What is 6 times 7?", "--model", "openai:m"]


def test_it_shows_the_answer_a_bar_for_each_candidate_and_the_winning_path(serve, capsys):
    serve(Provider([*answers(41, 42, 42), Say("Well, six times", cut=True)]))
    assert main([*ASK, "-n", "4"]) == 0
    out, err = capsys.readouterr()
    assert "Answer: 42  (50% agree" in out
    bars = {line.split()[0]: line.count("█") for line in out.splitlines() if "█" in line}
    assert bars == {"42": 30, "41": 15}
    assert out.endswith("Winning path:\nPath 1. The answer is 42.\n")
    assert err.splitlines() == [
        "path 1: 41",
        "path 2: 42",
        "path 3: 42",
        "path 4: no vote (truncated)",
        "It took 1 request and 31 tokens.",
    ]


def test_with_json_standard_output_holds_only_json(serve, capsys, monkeypatch):
    serve(provider := Provider(max_n=1))
    monkeypatch.setattr("sys.stdin", io.StringIO("What is 6 times 7?"))
    assert main(["ask", "-", "-m", "openai:m", "--json", "--max-tokens", "9"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out)["answer"], provider.bodies[0]["max_tokens"]) == ("42", 9)
    assert "note: The server rejects or ignores n" in err


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_model_text_is_never_markup_or_escapes(flags, serve, capsys):
    nasty = "[bold]x[/nope] :smile: \x1b]0;title\x07\x1b[2J\x9b\r\u202e\nFinal answer: [red]\x1b[1m"
    serve(Provider([nasty]))
    assert main([*ASK, *flags]) == 0
    out, err = capsys.readouterr()
    assert "[bold]x[/nope] :smile:" in out
    assert not set("\x1b\x07\x9b\r\u202e") & set(out + err)


def test_with_no_answer_it_says_why(serve, capsys):
    serve(Provider([Say("First we multiply six by", cut=True)]))
    main(ASK)
    assert "No sample gave an answer (5 truncated)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ASK, "-n", "0"], "n must be a whole number from 1"),
        (["ask", "Why?", "-m", "gpt"], "Unknown model 'gpt'"),
        (["ask", " ", "-m", "local:missing.gguf"], "The prompt is empty"),
        (["ask", "Why?", "-m", "local:missing.gguf"], "missing.gguf"),
        (ASK, "refused the API key"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(arguments, message, serve, capsys):
    serve(Provider([error(401, f"Bad key {KEY}")]))
    assert main(arguments) == 1
    out, err = capsys.readouterr()
    assert (out, message in err, "Traceback" in err, KEY in err) == ("", True, False, False)


def test_the_command_runs_a_real_local_model():
    flags = ["-m", f"local:{TEST_MODEL}", "-n", "2", "--max-tokens", "8", "--json"]
    command = [sys.executable, "-m", "scwrap", "ask", "What is 2 + 2?", *flags]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert len(result["samples"]) == 2 <= result["usage"]["output_tokens"] <= 16
    assert all(sample["mean_logprob"] < 0 for sample in result["samples"])
