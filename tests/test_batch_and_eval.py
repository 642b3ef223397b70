"""The two commands that take a data set."""

import csv
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scripted import Provider, Say, error

from scwrap._cli.main import main

BATCH = ["batch", "in.csv", "--model", "openai:m", "-n", "2"]
EVAL = ["eval", "in.csv", "--model", "openai:m", "-n", "2"]


def number_in(body):
    return int(re.search(r"\d+", body["messages"][-1]["content"])[0])


def echo(body, delay=0):
    return Say(f"The answer is {number_in(body)}.", logprob=-0.1, delay=delay)


def write_questions(count):
    Path("in.csv").write_text(
        "id,question,answer\n" + "".join(f"r{i},What is {i}?,{i}\n" for i in range(count))
    )


def table(name="out.csv", **dialect):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **dialect))


@pytest.fixture
def provider(serve, tmp_path, monkeypatch):
    """Knows every answer, and sends one sample a request."""
    monkeypatch.chdir(tmp_path)
    write_questions(4)
    serve(provider := Provider(rule=echo, max_n=1))
    return provider


def test_batch_writes_each_row_in_order_and_clobbers_no_column(provider, capsys):
    provider.rule = lambda body: echo(body, delay=0.1 * (number_in(body) == 0))
    assert main([*BATCH, "--out", "out.csv"]) == 0
    rows = table()
    assert [(row["id"], row["scwrap_answer"]) for row in rows] == [
        (f"r{i}", f"{i}") for i in range(4)
    ]
    assert (rows[1]["answer"], rows[1]["agreement"], rows[1]["error"]) == ("1", "1.0", "")
    assert 0.5 < float(rows[1]["confidence"]) < 1
    printed = capsys.readouterr()
    assert printed.out == "" and "at most 8 samples" in printed.err
    assert "out.csv.samples.jsonl" in printed.err


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.json", lambda: json.loads(Path("out.json").read_text())),
        ("out.jsonl", lambda: list(map(json.loads, Path("out.jsonl").read_text().splitlines()))),
        ("out.tsv", lambda: table("out.tsv", delimiter="\t")),
    ],
)
def test_the_outputs_name_sets_its_format(provider, name, read):
    Path("in.csv").write_text("prompt\nQuestion, what is 3?\nWhat is 4?\nWhat is 5?\n")
    assert main([*BATCH, "--out", name, "--limit", "2"]) == 0
    assert [(row["prompt"], row["answer"]) for row in read()] == [
        ("Question, what is 3?", "3"),
        ("What is 4?", "4"),
    ]


def test_text_never_becomes_a_formula(provider):
    Path("in.csv").write_text("question,=note,change\nWhat is 1?,@SUM(A1),-1.5\n")
    provider.rule = lambda body: Say("=cmd|' /C calc'!A0")
    main([*BATCH, "--out", "out.csv"])
    [row] = table()
    assert (row["'=note"], row["change"]) == ("'@SUM(A1)", "-1.5")
    assert row["reply"] == "'=cmd|' /C calc'!A0"


def test_a_failed_row_has_its_error_and_the_same_command_mends_it(provider):
    provider.rule = lambda body: error(400, "Too long.") if number_in(body) == 2 else echo(body)
    assert main([*BATCH, "--out", "out.csv"]) == 1
    assert ["Too long" in row["error"] for row in table()] == [False, False, True, False]
    provider.rule, provider.bodies = echo, []
    assert main([*BATCH, "--out", "out.csv"]) == 0
    assert [row["scwrap_answer"] for row in table()] == ["0", "1", "2", "3"]
    assert list(map(number_in, provider.bodies)) == [2, 2]


@pytest.mark.parametrize("status", [400, 401])
def test_a_run_in_which_nothing_works_leaves_no_file(provider, status):
    provider.rule = lambda body: error(status)
    assert main([*BATCH, "--out", "out.csv"]) == 1
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    "arguments",
    [
        [*BATCH, "--out", "in.csv"],
        [*BATCH, "--out", "link.csv"],
        [*BATCH, "--out", "other.png"],
        [*BATCH, "--out", "missing/out.csv"],
        [*BATCH, "--out", "out.csv", "--save", "in.csv"],
        [*BATCH, "--out", "out.csv", "--save", "out.csv"],
        [*EVAL, "--save", "other.png"],
        [*EVAL, "--plot", "other.png"],
        [*EVAL, "--plot", "in.csv"],
        [*EVAL, "--plot", "missing/plot.png"],
    ],
    ids=" ".join,
)
def test_no_input_or_unrelated_file_is_overwritten(provider, arguments):
    Path("other.png").write_text("precious")
    Path("link.csv").symlink_to("in.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(arguments) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert not provider.bodies


def test_an_output_that_was_edited_or_is_another_inputs_is_kept(provider, capsys):
    main([*BATCH, "--out", "out.csv"])
    Path("more.csv").write_text("question\nWhat is 9?\n")
    assert main(["batch", "more.csv", *BATCH[2:], "--out", "out.csv"]) == 1
    assert "holds the answers for in.csv" in capsys.readouterr().err
    Path("out.csv").write_text("reviewed")
    assert main([*BATCH, "--out", "out.csv"]) == 1
    assert Path("out.csv").read_text() == "reviewed"


def test_a_bad_last_row_is_found_before_the_first_request(provider, capsys):
    Path("in.csv").write_text(Path("in.csv").read_text() + "r4,What, then?,4\n")
    assert main([*BATCH, "--out", "out.csv"]) == 1
    assert "line 6" in capsys.readouterr().err and not provider.bodies


def test_eval_prints_only_json_and_a_second_run_is_free(provider, capsys):
    provider.rule = lambda body: Say("The answer is 9.") if number_in(body) == 3 else echo(body)
    for requests in (12, 0):
        assert main([*EVAL, "--json", "--plot", "plot.png"]) == 0
        printed = capsys.readouterr()
        assert json.loads(printed.out)["accuracy"] == 0.75
        assert (f"at most {requests} samples" if requests else "nothing left") in printed.err
    assert len(provider.bodies) == 12
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    [saved] = Path().glob("in.m.*.samples.jsonl")
    assert saved.name in printed.err
    assert main(["eval", saved.name, "--limit", "2"]) == 0
    assert "Accuracy 100.0%" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["plot.svg", "plot.pdf"])
def test_eval_may_draw_over_its_own_plot(provider, name):
    assert [main([*EVAL, "--plot", name]) for _ in range(2)] == [0, 0]


def test_eval_keeps_each_settings_samples_apart(provider):
    Path("shots.jsonl").write_text('{"question": "One and one?", "answer": "1 + 1 = 2."}')
    main(EVAL)
    main([*EVAL, "--examples", "shots.jsonl", "--instruction", "", "--limit", "1"])
    sent = [message["content"] for message in provider.bodies[-1]["messages"]]
    assert sent == ["One and one?", "1 + 1 = 2.", "What is 0?"]
    assert (len(provider.bodies), len(list(Path().glob("*.samples.jsonl")))) == (15, 2)


posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


@posix
@pytest.mark.parametrize(
    ("arguments", "total", "name"),
    [([*BATCH, "--out", "out.csv"], 60, "SIGKILL"), (EVAL, 90, "SIGINT")],
    ids=["batch", "eval"],
)
def test_a_stopped_run_repeats_only_what_was_in_flight(provider, arguments, total, name):
    write_questions(30)
    provider.rule = lambda body: echo(body, delay=60 * (len(provider.bodies) > 20))
    command = [sys.executable, "-m", "scwrap", *arguments, "--concurrency", "3"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and (
            len(provider.bodies) < 23
            or sum(p.read_text().count('"text"') for p in Path().glob("*.samples.jsonl")) < 20
        ):
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate()[1]
    assert not Path("out.csv").exists()
    provider.rule = echo
    assert main(arguments) == 0
    assert len(provider.bodies) == total + 3
    assert not list(Path().glob("*.partial"))


@posix
def test_a_full_disk_stops_the_spending_and_the_run_resumes(provider):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    write_questions(30)
    arguments = [*BATCH, "--out", "out.csv", "--concurrency", "2"]
    command = [sys.executable, "-B", "-m", "scwrap", *arguments]
    stopped = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert stopped.returncode == 1 and "Cannot save samples" in stopped.stderr
    assert 10 < len(provider.bodies) < 30
    assert main(arguments) == 0
    assert len(provider.bodies) <= 60 + 2 * 2  # Those that failed to save, and those in flight.
    assert [row["scwrap_answer"] for row in table()] == [str(i) for i in range(30)]
