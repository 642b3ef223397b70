"""Data sets as people have them, seen through what `evaluate` makes of them."""

import gzip
import json

import pytest

import scwrap


class Quiet:
    calls = 0

    async def sample(self, messages, **params):
        self.calls += 1
        return "The answer is 1."


@pytest.fixture
def read(tmp_path):
    async def read(name, content, **options):
        if not isinstance(content, str | bytes):
            content = "\n".join(map(json.dumps, content))
        path, model = tmp_path / name, Quiet()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            report = await scwrap.evaluate(path, model, n=1, **options)
        except ValueError:
            assert model.calls == 0
            raise
        return [(outcome.question, str(outcome.gold)) for outcome in report.outcomes]

    return read


CLEAN = [("Zoë has 2, and gets 3. Total?", "5"), ("Half of 5?", "2.5")]
ROWS = [{"question": question, "answer": gold} for question, gold in CLEAN]
CSV = 'question,answer\n"Zoë has 2, and gets 3. Total?",5\nHalf of 5?,2.5\n'
SEMICOLONS = "Question;Answer\nZoë has 2, and gets 3. Total?;5\nHalf of 5?;2,5\n"
FORMS = {
    "clean.csv": CSV,
    "bom-crlf.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "no-mark.csv": CSV.encode("utf-16-le"),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "title.csv": "Question\nExported on Monday, by us,\n,\n" + CSV,
    "gaps.csv": CSV.replace("\n", ",,\n,,,\n\n"),
    "header-again.csv": CSV.replace("Half", "question,answer\nHalf"),
    "padded.csv": CSV.replace("question,answer", " QUESTION , Correct Answer "),
    "semicolons.csv": SEMICOLONS,
    "hint.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "tabs.txt": SEMICOLONS.replace(";", "\t"),
    "lines.jsonl": ROWS,
    "lines.json": ROWS,
    "bom-gaps.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
    "array.json": json.dumps(ROWS, indent=2),
    "array.jsonl": json.dumps(ROWS),
    "spread.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped.json": json.dumps({"examples": [{"input": q, "target": a} for q, a in CLEAN]}),
    "gsm8k.jsonl": [{"question": q, "answer": f"So <<2+3=5>>.\n#### {a}"} for q, a in CLEAN],
}


@pytest.mark.parametrize("name", FORMS)
async def test_every_form_reads_as_the_clean_file_does(read, name):
    assert await read(name, FORMS[name]) == CLEAN


TEXTS, LABELLED = ["iron", "neon"], [{"label": "A", "text": "iron"}, {"label": "B", "text": "neon"}]
CHOICES = {
    "mmlu.jsonl": [{"question": "Gas?", "choices": TEXTS, "answer": 1}],
    "text.jsonl": [{"question": "Gas?", "choices": TEXTS, "answer": "Neon"}],
    "aqua.jsonl": [{"question": "Gas?", "options": ["A)iron", "B)neon"], "correct": "B"}],
    "arc.jsonl": [
        {"question": "Gas?", "choices": {"text": TEXTS, "label": ["1", "2"]}, "answerKey": "2"}
    ],
    "csqa.jsonl": [{"question": {"stem": "Gas?", "choices": LABELLED[::-1]}, "answerKey": "B"}],
    "medqa.jsonl": [{"question": "Gas?", "options": {"A": "iron", "B": "neon"}, "answer": "neon"}],
    "written.jsonl": [{"question": "Gas?\n(A) iron\n(B) neon", "choices": TEXTS, "gold": "(b)"}],
    "columns.csv": "Question,A,B,C,Answer\nGas?,iron,neon,,B\n",
    "lower.csv": "question,a,b,answer\nGas?,iron,neon,b\n",
    "numbered.csv": "sentence,option1,option2,answer\nGas?,iron,neon,2\n",
    "pandas.csv": ",question,choices,answer\n0,Gas?,\"['iron', 'neon']\",B) neon\n",
    "numpy.csv": "question,choices,answer\nGas?,['iron' 'neon'],2\n",
}


@pytest.mark.parametrize("name", CHOICES)
async def test_options_are_written_out_and_the_gold_becomes_a_letter(read, name):
    assert await read(name, CHOICES[name]) == [("Gas?\n(A) iron\n(B) neon", "B")]


@pytest.mark.parametrize(
    ("choices", "golds", "letters"),
    [
        (["2", "0", "1"], [0, 2], "AC"),
        (["2", "0", "1"], ["0", "2"], "BA"),
        ([2, 0, 1], [0, 2], "BA"),
        (["x", "y", "z"], ["0", "2"], "AC"),
        (["x", "y", "z"], [1, 3], "AC"),
        (["10", "20", "30"], [30, 10], "CA"),
    ],
)
async def test_the_whole_file_decides_what_a_numeric_gold_option_means(
    read, choices, golds, letters
):
    rows = [{"question": "Which?", "choices": choices, "answer": gold} for gold in golds]
    assert "".join(gold for _, gold in await read("a.jsonl", rows)) == letters


async def test_columns_that_only_look_like_options_are_left_out(read):
    assert await read("a.csv", "question,a,b,answer\n2 + 3?,2,3,5\n") == [("2 + 3?", "5")]
    rows = [{"question": "2 + 3?", "options": {"top_k": 1}, "answer": 5}]
    assert await read("a.jsonl", rows, options_column="") == [("2 + 3?", "5")]


async def test_a_passage_goes_before_its_question(read):
    rows = [{"question": "Is it?", "passage": "It is.", "answer": True}]
    assert await read("a.jsonl", rows) == [("It is.\n\nIs it?", "True")]


async def test_unusual_columns_and_encodings_can_be_named(read):
    content = "Teil;Frage;Lösung\nZoë;Wie viele?;3\n".encode("cp1252")
    names = {"question_column": ["teil", "frage"], "gold_column": "Lösung", "encoding": "cp1252"}
    assert await read("a.csv", content, **names) == [("Zoë\n\nWie viele?", "3")]


async def test_a_long_cell_with_line_breaks_is_read_whole(read):
    question = "word\n" * 50_000 + "How many?"
    assert await read("a.csv", f'question,answer\n"{question}",1\n') == [(question, "1")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer\na?,1\nb, c?,2\n", "line 3 has 3 cells"),
        ("a.csv", 'question,answer\n"a\nb?",1\n"c?,2\nd?,3\n', "line 4: the quotes"),
        ("a.csv", "Title\n\nquestion,answer\na?,\n", "line 4: 'answer' is empty"),
        ("a.csv", "question,answer\n,1\n", "line 2: 'question' is empty"),
        ("a.csv", "question,answer\na?,#DIV/0!\n", "line 2: .* spreadsheet error"),
        ("a.csv", "question;answer\na?;1,234\n", "line 2: the comma in '1,234'"),
        ("a.csv", "question,answer,answer\na?,1,2\n", "two columns are named 'answer'"),
        ("a.csv", "question,prompt,answer\na?,b?,1\n", "both 'question' and 'prompt'"),
        ("a.csv", "Frage,Antwort\na?,1\n", "'Frage', 'Antwort'. Name it with --question-column"),
        ("a.csv", "tweet,kind\nHow?,question\nHi.,other\n", "among 'tweet', 'kind'"),
        ("a.csv", "question,notes\na?,1\n", "--gold-column"),
        ("a.csv", "question,A,B,C,answer\na?,x,y,z,1\n", "from 0 or from 1"),
        ("a.csv", "question,A,B,answer\na?,x,y,A\nb?,x,y,E\n", "line 3: .* not one of the options"),
        ("a.tsv", 'q\tgold\n"a\t1\nb\t2\nc"\t3\n', "line 2: a quote .* closes on line 4"),
        ("a.xml", "<a/>", "is XML"),
        ("a.txt", '<?xml version="1.0"?><a/>', "is XML"),
        ("a.xls", "?", "is XLS"),
        ("a.parquet", "PAR1", "not a whole Parquet file"),
        ("a.jsonl", [{"q": "a?", "gold": {"f": [1]}}, {"q": "b?", "gold": []}], "line 2.*empty"),
        ("a.csv", "", "no rows"),
        ("a.jsonl", '{"q": "a?", "gold": 1}\n{"q": "b?", "gold": 1\n{"q": 1}', "line 2: not valid"),
        ("a.json", '[\n{"q": "a?", "gold": 1},\n{"q" 1}\n]', "line 3: not valid"),
        ("a.json", "[" * 100_000, "line 1: not readable"),
        ("a.jsonl", "[1, 2]", "item 1: expected an object"),
        ("a.jsonl.gz", "plain", "gzip"),
        ("a.xlsx", "PK", "not a whole .xlsx file"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_what_is_unclear_is_named_before_any_request(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        await read(name, content)
