"""`scwrap batch` on tables as people have them: what is sent, and what comes back."""

import csv
import json
import random
import stat
import sys
from datetime import datetime
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet
from scripted import Provider, Say, error

from scwrap._cli.main import main

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")


@pytest.fixture
def provider(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    serve(provider := Provider(["So the answer is 7."], max_n=1))
    return provider


def batch(name, content=None, *flags, out="out.jsonl"):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = ["--model", "openai:m", "-n", "1", "--instruction", ""]
    return main(["batch", name, *settings, "--out", out, *flags])


def written(*names):
    rows = [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]
    return [tuple(row[name] for name in names) if names else row for row in rows]


def sent(provider):
    return sorted(body["messages"][-1]["content"] for body in provider.bodies)


QUESTIONS = "question\n" + "".join(f"What is {i}?\n" for i in range(200))
TABLES = {
    "a table in a cell.csv": (
        'id,prompt\r\n1,A?\r\n2,"Check:\ninput,output\n2,4"\r\n',
        ["A?", "Check:\ninput,output\n2,4"],
    ),
    "markdown in a cell.csv": (
        'id,prompt\r\n1,"As in:\n| input | output |\n| a | b |"\r\n2,B?\r\n',
        ["As in:\n| input | output |\n| a | b |", "B?"],
    ),
    "column names in a row.csv": (
        "id,text,type,state\n1,Late,bug,open\n2,Why?,question,correct\n",
        ["Late", "Why?"],
    ),
    "a header of two lines.csv": ('id,question,"Notes\n(if any)"\n1,A?,x\n', ["A?"]),
    "a quoted word.tsv": ('id\tsentence\n1\t"Up" is good\n2\tok\n', ['"Up" is good', "ok"]),
    "an open quote.tsv": ('id\tsentence\n1\t"Up is good\n2\tok\n', ['"Up is good', "ok"]),
    "a row like the header.csv": ("text\nhello\ntext\nworld\n", ["hello", "text", "world"]),
    "a prompt a line.txt": ('One, or two?\n\nSay "hi"; why?\n', ["One, or two?", 'Say "hi"; why?']),
    "windows.csv": ("text\nCafé à 5 €?\n".encode("cp1252"), ["Café à 5 €?"]),
    "unicode.txt": ("id\ttext\r\n1\tŻółw?\r\n".encode("utf-16"), ["Żółw?"]),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_row_is_sent_as_it_is(provider, name):
    content, prompts = TABLES[name]
    assert batch(name, content) == 0
    assert sent(provider) == sorted(prompts) and len(written()) == len(prompts)


def test_any_table_that_csv_writes_comes_back_cell_for_cell_or_is_refused(provider, capsys):
    pieces = [*',;\t|"\n é', "\r\n", '""', "question", "id", "answer", "a", "1", "  x", "'"]
    refused = 0
    for seed in range(60):
        chance = random.Random(seed)
        header = chance.sample(["id", "note", "extra, more", 'the "x"'], chance.randrange(4))
        header.insert(chance.randint(0, len(header)), "question")
        rows = [
            ["".join(chance.choices(pieces, k=chance.randrange(6))) for _ in header]
            for _ in range(chance.randint(1, 5))
        ]
        for row in rows:
            row[header.index("question")] += chance.choice(["?", "question?"])
        delimiter = chance.choice(",,;\t")
        name = "in.tsv" if delimiter == "\t" else "in.csv"
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([header, *rows])
        if batch(name):
            assert "could be one row or several" in capsys.readouterr().err, seed
            refused += 1
        else:
            assert written(*header) == list(map(tuple, rows)), seed
        for path in Path().iterdir():
            path.unlink()
    assert refused < 3


def test_the_guess_and_the_first_prompt_are_shown_before_any_request(provider, capsys):
    provider.rule = lambda body: error(401)
    batch("in.csv", "id,passage,question,A,B\n1,It is light.,Which floats?,slate,cork\n")
    shown = capsys.readouterr().err
    assert "Question: passage, question\n" in shown and "Options: A, B\n" in shown
    assert "Left out: id\n" in shown and "Which floats?\n  (A) slate\n" in shown


def test_a_blank_question_fails_alone_and_a_repeated_column_is_kept(provider, capsys):
    content = "x,question,x\n1,A?,2\n3,,4\n5,B?,6\n"
    assert batch("in.csv", content, out="out.csv") == 1
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert [row[:4] for row in [header, *rows]] == [
        ["x", "question", "x", "answer"],
        ["1", "A?", "2", "7"],
        ["3", "", "4", ""],
        ["5", "B?", "6", "7"],
    ]
    assert "line 3: 'question' is empty" in rows[1][-1]
    assert "2 answered, 0 declined, 0 unanswered, 1 failed" in capsys.readouterr().err


def test_the_summary_counts_each_outcome_and_every_request(provider, capsys):
    replies = {
        "A?": Say("The answer is 7."),
        "B?": Say("I'm sorry, but I can't help with that."),
        "C?": Say("First we", cut=True),
        "D?": error(400, "Too long."),
    }
    provider.rule = lambda body: replies[body["messages"][-1]["content"]]
    assert batch("in.txt", "\n".join(replies)) == 1
    shown = capsys.readouterr().err
    assert "1 answered, 1 declined, 1 unanswered, 1 failed" in shown
    assert f"after {len(provider.bodies)} requests" in shown
    assert "Of those failed, 1:" in shown and "Too long." in shown
    assert [bool(problem) for (problem,) in written("error")] == [False, False, True, True]


def test_a_table_from_excel_goes_back_as_it_came(provider):
    batch("in.csv", "\ufeffid;question\r\n1;Zoë, or not?\r\n", out="out.csv")
    assert Path("out.csv").read_bytes().decode().startswith("\ufeffid;question;answer;")


def test_the_encoding_applies_to_the_examples_too(provider):
    Path("shots.csv").write_bytes("question,answer\nŻółw?,Tak.\n".encode("cp1250"))
    batch("in.csv", "text\nŁoś?\n".encode("cp1250"), "--encoding=cp1250", "--examples=shots.csv")
    assert [turn["content"] for turn in provider.bodies[0]["messages"]] == ["Żółw?", "Tak.", "Łoś?"]


@pytest.mark.parametrize(
    ("reply", "fix"), [(Say("First we", cut=True), "--max-tokens"), (Say(""), "model's name")]
)
def test_a_run_with_no_usable_reply_stops_early_and_is_drawn_again(provider, capsys, reply, fix):
    provider.rule = lambda body: reply
    assert batch("in.csv", QUESTIONS, "--concurrency", "4") == 1
    assert fix in capsys.readouterr().err and len(provider.bodies) < 50
    provider.rule = lambda body: None
    assert batch("in.csv", None, "--max-tokens", "900") == 0
    assert written("answer") == [("7",)] * 200


def test_the_rows_that_were_checked_are_the_rows_answered(provider):
    provider.rule = lambda body: Path("in.csv").write_text("question\nOther?\n") and None
    assert batch("in.csv", QUESTIONS, "--concurrency", "2") == 0
    assert written("question") == [(f"What is {i}?",) for i in range(200)]


def test_a_trial_does_not_replace_a_whole_runs_output(provider, capsys):
    assert batch("in.csv", QUESTIONS, "--limit", "5") == 0
    assert batch("in.csv") == 0
    assert batch("in.csv", None, "--limit", "5") == 1
    assert "has 200 rows" in capsys.readouterr().err
    assert len(written()) == len(provider.bodies) == 200


@posix
def test_no_new_file_is_easier_to_read_than_the_input(provider):
    Path("in.csv").write_text("question,answer\nA?,7\n")
    Path("in.csv").chmod(0o600)
    batch("in.csv")
    main(["eval", "in.csv", "--model", "openai:m", "-n", "1"])
    assert [stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()] == [0o600] * 4


def test_parquet_keeps_its_types(provider):
    table = pyarrow.table(
        {
            "id": pyarrow.array([1, None], "int8"),
            "question": ["A?", "B?"],
            "when": [datetime(2020, 1, 2), None],
            "tags": [["x"], []],
        }
    )
    parquet.write_table(table, "in.parquet")
    assert batch("in.parquet", out="out.parquet") == 0
    back = parquet.read_table("out.parquet")
    assert back.select(table.column_names).equals(table)
    assert back.select(["answer", "agreement", "error"]).to_pylist()[1] == {
        "answer": "7",
        "agreement": 1.0,
        "error": None,
    }
    assert batch("in.parquet", out="out.csv") == batch("in.parquet", out="out.xlsx") == 0


def test_a_workbook_keeps_its_values_and_text_stays_text(provider):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Our questions"],
        [],
        ["id", "question", "when"],
        ["007", "A?", datetime(2020, 1, 2)],
    ):
        sheet.append(row)
    book.save("in.xlsx")
    provider.rule = lambda body: Say('=HYPERLINK("x")\x07')
    assert batch("in.xlsx", out="out.xlsx") == 0
    header, row = openpyxl.load_workbook("out.xlsx").active.rows
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert [cell.value for cell in row[:3]] == ["007", "A?", datetime(2020, 1, 2)]
    assert (cells["reply"].value, cells["reply"].data_type) == ('=HYPERLINK("x")\\x07', "s")


def test_a_schema_gives_a_column_for_each_field(provider):
    fields = {"name": {"type": "string"}, "age": {"type": "integer"}, "text": {"type": "string"}}
    Path("person.json").write_text(json.dumps({"type": "object", "properties": fields}))
    records = [{"name": "Ada", "age": age, "text": "t"} for age in (36, 63, 36)]
    provider.rule = lambda body: Say(json.dumps(records[len(provider.bodies) % 3]))
    assert batch("in.txt", "Ada is 36.", "--schema", "person.json", "-n", "3") == 0
    assert written("name", "age", "text", "answer") == [("Ada", 36, "t", records[0])]
    assert provider.bodies[0]["response_format"]["json_schema"]["schema"]["properties"] == fields


@pytest.mark.parametrize("schema", ["{", "[]", '{"type": "string"}'])
def test_a_bad_schema_is_named_before_any_request(provider, capsys, schema):
    Path("person.json").write_text(schema)
    assert batch("in.txt", "Ada is 36.", "--schema", "person.json") == 1
    assert "person.json" in capsys.readouterr().err and not provider.bodies
