"""Arithmetic reasoning: generated word problems of one and two steps.

python examples/arithmetic.py --model local --questions 10 -n 5
"""

import random

from run import Task, main

EXAMPLES = [
    (
        "A shelf holds 14 jars. Omar takes 6 of them. How many jars are left?",
        "14 - 6 = 8 jars are left. The answer is 8.",
    ),
    (
        "Ines buys 3 packs of 5 pens and loses 2 pens. How many pens does she have?",
        "She buys 3 * 5 = 15 pens. Then 15 - 2 = 13. The answer is 13.",
    ),
    (
        "Four friends share 28 nuts equally. How many nuts does each get?",
        "Each gets 28 / 4 = 7 nuts. The answer is 7.",
    ),
]

NAMES = ["Ada", "Ben", "Chloe", "Dev", "Emma", "Farid", "Gina", "Hugo"]
THINGS = ["apples", "books", "cards", "coins", "eggs", "marbles", "shells", "stamps"]


def problems(count, seed=0):
    """Yield (question, answer) pairs. A larger count begins with the same ones."""
    rng = random.Random(seed)
    for place in range(count):
        who, things = rng.choice(NAMES), rng.choice(THINGS)
        big, mid, few, each = (rng.randint(*r) for r in ((21, 60), (6, 19), (2, 6), (3, 9)))
        has, now = f"{who} has {big} {things}", f"How many {things} does {who} have now?"
        boxes = f"{who} has {few} boxes with {each} {things} in each"
        kinds = [
            (f"{has} and finds {mid} more. {now}", big + mid),
            (f"{has}, gives away {mid} and then buys {each}. {now}", big - mid + each),
            (f"{boxes}. How many {things} is that?", few * each),
            (f"{boxes}, and gets {mid} more {things}. {now}", few * each + mid),
            (f"{has}. Kim has {mid} fewer. How many {things} does Kim have?", big - mid),
            (
                f"{who} puts {few * each} {things} into bags of {each}. How many bags are filled?",
                few,
            ),
            (f"{has}, sells {mid} and loses {few}. {now}", big - mid - few),
            (
                f"{who} has {mid} {things}. Kim has twice as many. How many do they have together?",
                3 * mid,
            ),
        ]
        yield kinds[place % len(kinds)]


if __name__ == "__main__":
    main(arithmetic=Task(problems, EXAMPLES, max_tokens=80))
