"""The layouts of published data sets. A model that is always right must score 100% on each."""

import json

import pytest

import scwrap


class Knowing:
    def __init__(self, answer):
        self.answer, self.prompts = answer, []

    async def sample(self, messages, **params):
        self.prompts.append("\n".join(message["content"] for message in messages))
        return f"I thought it over.\nThe answer is {self.answer}."


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


SUM = "Ada has 19 pins and finds 23. How many has she?"
LETTERED = [{"label": "A", "text": "slate"}, {"label": "B", "text": "cork"}]
FLOATS, OPTIONS = "Which floats?", "(A) slate\n(B) cork"
LAKE = "Which lake is the deepest?"
NO_DATE = {"day": "", "month": "", "year": ""}

NUMBERS = {
    "MultiArith.json": json.dumps(
        [{"iIndex": 0, "lEquations": ["X=19+23"], "lSolutions": [42.0], "sQuestion": f" {SUM} "}],
        indent=2,
    ),
    "AddSub.json": json.dumps([{"iIndex": 1, "lSolutions": ["42"], "sQuestion": SUM}]),
    "SVAMP.json": json.dumps(
        [
            {
                "ID": "chal-1",
                "Body": "Ada has 19 pins and finds 23.",
                "Question": "How many has she?",
                "Equation": "( 19.0 + 23.0 )",
                "Answer": 42.0,
            }
        ]
    ),
    "gsm8k.jsonl": lines({"question": SUM, "answer": "19 + 23 = <<19+23=42>>42\n#### 42"}),
    "list-in-a-cell.csv": f"question,answer\n{SUM},['42']\n",
    "unit.jsonl": lines({"question": SUM, "answer": "42 (pins)"}),
    "same-twice.jsonl": lines({"problem": SUM, "question": SUM, "answer": "42"}),
    "drop.jsonl": lines(
        {
            "passage": "Ada has 19 pins and finds 23.",
            "question": "How many has she?",
            "answer": {"number": "42", "date": NO_DATE, "spans": []},
        }
    ),
    "last-turn.jsonl": lines(
        {"messages": [{"role": "user", "content": SUM}, {"role": "assistant", "content": "42"}]}
    ),
    "request.jsonl": lines(
        {"custom_id": "a", "body": {"messages": [{"role": "user", "content": SUM}]}, "gold": 42}
    ),
}
CHOICES = {
    "aqua.json": lines(
        {"question": FLOATS, "options": ["A)slate", "B)cork"], "rationale": "Key", "correct": "B"}
    ),
    "commonsenseqa.jsonl": lines(
        {"answerKey": "B", "id": "1", "question": {"choices": LETTERED, "stem": FLOATS}}
    ),
    "arc.jsonl": lines(
        {
            "question": {
                "stem": FLOATS,
                "choices": [{"text": "slate", "label": "1"}, {"text": "cork", "label": "2"}],
            },
            "answerKey": "2",
        }
    ),
    "big-bench.json": json.dumps(
        {"name": "t", "examples": [{"input": FLOATS, "target_scores": {"slate": 0, "cork": 1}}]}
    ),
    "answer-abc.jsonl": lines(
        {"question": FLOATS, "answerA": "slate", "answerB": "cork", "correct": "B"}
    ),
    "null-answer.jsonl": lines(
        {"question": FLOATS, "options": ["(A)slate", "(B)cork"], "label": "B", "answer": None}
    ),
    "no-header.csv": f"{FLOATS},slate,cork,B\n{FLOATS},slate,cork,B\n",
    "from-zero.csv": f"question,choice0,choice1,answer\n{FLOATS},slate,cork,1\n",
}
ALIASES = {
    "list.jsonl": lines({"question": LAKE, "answer": ["Lake Baikal", "Baykal"]}),
    "column.jsonl": lines({"question": LAKE, "answer": "Lake Baikal", "aliases": ["Baykal"]}),
    "trivia.jsonl": lines(
        {"question": LAKE, "answer": {"value": "Lake Baikal", "aliases": ["Baykal"]}}
    ),
    "squad.jsonl": lines(
        {"question": LAKE, "answers": {"text": ["Lake Baikal", "Baykal"], "answer_start": [0, 9]}}
    ),
    "cell.csv": f"question,answers\n{LAKE},\"['Lake Baikal', 'Baykal']\"\n",
}


@pytest.fixture
def score(tmp_path):
    """The accuracy of a model that always gives `answer`, and the first prompt that it got."""

    async def score(name, content, answer, **options):
        (path := tmp_path / name).write_text(content, encoding="utf-8")
        report = await scwrap.evaluate(path, model := Knowing(answer), n=1, **options)
        return report.accuracy, model.prompts[0]

    return score


@pytest.mark.parametrize("name", NUMBERS)
async def test_a_number_is_graded_and_never_sent(score, name):
    accuracy, prompt = await score(name, NUMBERS[name], 42)
    assert accuracy == 1 and SUM in " ".join(prompt.split()) and "42" not in prompt
    assert (await score(name, NUMBERS[name], 41))[0] == 0


@pytest.mark.parametrize("name", CHOICES)
async def test_options_are_sent_and_graded(score, name):
    accuracy, prompt = await score(name, CHOICES[name], "(B)")
    assert accuracy == 1 and f"{FLOATS}\n{OPTIONS}" in prompt and "Key" not in prompt
    assert (await score(name, CHOICES[name], "(A)"))[0] == 0


@pytest.mark.parametrize("name", ALIASES)
async def test_any_accepted_answer_is_right(score, name):
    scores = [(await score(name, ALIASES[name], x))[0] for x in ("Lake Baikal", "Baykal", "Erie")]
    assert scores == [1, 1, 0]


STRATEGY = {"input": "Can a cork float?", "target_scores": {"Yes": 1, "No": 0}, "target": "Yes. So"}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(
            [{"qid": "a", "question": "Can a cork float?", "answer": True, "facts": ["So"]}]
        ),
        json.dumps({"examples": [STRATEGY]}),
    ],
    ids=["its own", "BIG-bench's"],
)
async def test_both_layouts_of_strategyqa(score, content):
    accuracy, prompt = await score("a.json", content, "yes")
    assert accuracy == 1 and "So" not in prompt
    assert (await score("a.json", content, "no"))[0] == 0


@pytest.mark.parametrize("column", ["article", "premise", "context", "passage"])
async def test_context_is_sent(score, column):
    row = {column: "It is light.", "question": FLOATS, "choice1": "slate", "choice2": "cork"}
    accuracy, prompt = await score("a.jsonl", lines(row | {"label": 0}), "(A)")
    assert accuracy == 1 and f"It is light.\n\n{FLOATS}\n{OPTIONS}" in prompt


async def test_an_option_whose_text_is_a_letter(score):
    row = {"question": "Symbol for tin?", "choices": ["C", "K", "Sn"], "answer": "C"}
    assert [(await score("a.jsonl", lines(row), x))[0] for x in ("(C)", "C", "(A)")] == [1, 1, 0]


async def test_a_gold_of_several_letters_needs_them_all(score):
    row = {"question": "Which float?", "options": ["cork", "slate", "pine"], "answer": "AC"}
    scores = [(await score("a.jsonl", lines(row), x))[0] for x in ("A and C", "C, A", "A")]
    assert scores == [1, 1, 0]


async def test_a_template_and_no_header_take_any_layout(score):
    row = {"first": "It rains.", "second": "It is wet.", "label": "yes"}
    _, prompt = await score("a.jsonl", lines(row), "yes", template="{first} So {{{second}}}?")
    assert prompt.startswith("It rains. So {It is wet.}?")
    options = {"template": "{3} {1}", "gold_column": "2", "header": False}
    accuracy, prompt = await score("a.csv", "wet?,yes,Is rain\n", "yes", **options)
    assert accuracy == 1 and prompt.startswith("Is rain wet?")
    with pytest.raises(ValueError, match="no column 'third' among 'first'"):
        await score("a.jsonl", lines(row), "yes", template="{third}")


async def test_saved_samples_are_scored_on_the_last_runs_questions(tmp_path):
    save = tmp_path / "samples.jsonl"
    for question in ("What is 6 tims 7?", "What is 6 times 7?"):
        rows = [{"question": question, "answer": 42}, {"question": SUM, "answer": 42}]
        await scwrap.evaluate(rows, Knowing(42), n=2, save=save)
    report = await scwrap.evaluate(save)
    assert [outcome.question for outcome in report.outcomes] == ["What is 6 times 7?", SUM]
