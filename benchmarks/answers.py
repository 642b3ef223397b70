"""How often a default vote reads a reply correctly, beside math-verify and an "answer is" regex.

    python benchmarks/answers.py tests/data/cases.jsonl OUTPUTS.jsonl.gz [--pools FOLDER]

A reply is read correctly when it lands in one group with a second reply that plainly states the
expected answer, or abstains where none is expected. The kind of answer is never passed. Rows
labelled "gold" hold a data set's right answer, so they only compare one reader with another.
math-verify is measured if it is installed.

With --pools, it also compares a vote on each pool's texts with a vote on the answers that the
pool's source extracted from them.
"""

import argparse
import gzip
import json
import logging
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, median, quantiles

import scwrap


class Scwrap:
    name = "scwrap"

    def together(self, first, second, prompt=None):
        tally = scwrap.vote([first, second], prompt=prompt).tally
        return len(tally) == 1 and tally[0].count == 2

    def abstains(self, text, prompt):
        return scwrap.vote([text], prompt=prompt).answer is None


class Regex:
    """The last box or "answer is", else the last number, compared as tidied text."""

    name = "regex"
    patterns = (
        r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}",
        r"(?i)answer(?: is|:)[:\s]*(.+)",
        r"-?\d[\d,]*(?:\.\d+)?",
    )

    def read(self, text):
        for pattern in self.patterns:
            if found := re.findall(pattern, text):
                answer = re.sub(r"[\s$,*]", "", found[-1]).rstrip(".").casefold()
                letter = re.match(r"\(?([a-j])(?:[).:]|$)", answer)
                return letter[1] if letter else re.sub(r"\.0+$", "", answer)
        return None

    def together(self, first, second, prompt=None):
        return self.read(first) is not None and self.read(first) == self.read(second)

    def abstains(self, text, prompt):
        return self.read(text) is None


class MathVerify:
    """Its LaTeX, expression and option-letter readers. The expected answer is given as LaTeX."""

    name = "math-verify"

    def __init__(self):
        import math_verify

        logging.disable(logging.ERROR)  # It logs each reply that it cannot parse.
        self.library = math_verify
        self.maths = [math_verify.LatexExtractionConfig(), math_verify.ExprExtractionConfig()]
        self.letters = [math_verify.StringExtractionConfig(strings=tuple("ABCDEFGHIJ"))]

    def together(self, first, second, prompt=None):
        parse, expected = self.library.parse, second.removeprefix("Final answer: ")
        if re.fullmatch("[A-J]", expected) and parse(first, self.letters)[:1] == [expected.lower()]:
            return True
        return self.library.verify(parse(f"\\boxed{{{expected}}}"), parse(first, self.maths))

    def abstains(self, text, prompt):
        return not self.library.parse(text, self.maths)


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def passes(reader, row):
    if row.get("type") == "same":
        a, b = (f"Final answer: {row[side]}" for side in "ab")
        return reader.together(a, b) == reader.together(b, a) == row["same"]
    if row["expected"] is None:
        return reader.abstains(row["text"], row["prompt"])
    return reader.together(row["text"], f"Final answer: {row['expected']}", row["prompt"])


def group(row):
    if row.get("type") == "same":
        return "cases: must merge" if row["same"] else "cases: must stay apart"
    if row.get("type") == "extract":
        return "cases: extract"
    source = row["source"].split("/")[0]
    if row["label"] == "gold":
        return f"gold: {row['kind']}"
    if source == "evouna":
        return "stated: bare facts"
    in_prose = source in ("thoughtsource", "mathvista") or source.endswith("+read")
    return "stated: in prose" if in_prose else "stated: in a format"


def score(reader, labelled):
    outcomes, costs = defaultdict(list), []
    for row in labelled:
        start = time.process_time()
        outcomes[group(row)].append(passes(reader, row))
        costs.append(1000 * (time.process_time() - start))
    column = {name: f"{100 * fmean(each):.1f}%" for name, each in sorted(outcomes.items())}
    column["CPU ms a row, median"] = f"{median(costs):.2f}"
    column["CPU ms a row, p99"] = f"{quantiles(costs, n=100)[-1]:.2f}"
    return column


def compare_readers(labelled):
    readers = [Scwrap(), Regex()]
    try:
        readers.append(MathVerify())
    except ImportError:
        print("math-verify is not installed, so its column is left out.")
    columns = [score(reader, labelled) for reader in readers]
    sizes = Counter(map(group, labelled))
    print(f"{'':24}{'rows':>6}", *(f"{reader.name:>12}" for reader in readers))
    for name in columns[0]:
        print(f"{name:24}{sizes[name] or '':>6}", *(f"{column[name]:>12}" for column in columns))


def compare_votes(folder):
    print(f"\n{'Questions right, by a vote on':48}{'texts':>8}{'source':>8}")
    for path in sorted(folder.glob("*.jsonl.gz")):
        pool = rows(path)
        if "text" in pool[0]["samples"][0]:
            ours, theirs = (100 * fmean(side) for side in zip(*map(both_votes, pool), strict=True))
            print(f"{path.name.removesuffix('.jsonl.gz'):48}{ours:8.1f}{theirs:8.1f}")


def both_votes(row):
    prompt, gold = row["question"], f"Final answer: {row['gold']}"
    result = scwrap.vote([sample["text"] for sample in row["samples"]], prompt=prompt)
    extracted = Counter(s["answer"] for s in row["samples"] if s["answer"] is not None)
    winner = f"Final answer: {max(extracted, key=extracted.get, default='')}"
    return [Scwrap().together(text, gold, prompt) for text in (result.text, winner)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path, help="labelled replies, as JSON lines")
    parser.add_argument("--pools", type=Path, help="a folder of recorded samples")
    arguments = parser.parse_args()
    compare_readers([row for path in arguments.files for row in rows(path)])
    if arguments.pools:
        compare_votes(arguments.pools)
