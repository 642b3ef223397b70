"""Symbolic reasoning: the paper's last-letter and coin-flip tasks, generated.

    python examples/symbolic.py --task letters --model local --questions 10 -n 5
    python examples/symbolic.py --task coins --model local --questions 10 -n 5

As in the paper, the examples have two words or people and the questions have four.
"""

import random

from run import Task, main

NAMES = ["Amir", "Bea", "Carlos", "Dana", "Elif", "Frank", "Grace", "Hiroshi", "Ivan", "Judith"]

LAST_LETTER_EXAMPLES = [
    (
        'Join the last letters of the words in "Nora West".',
        '"Nora" ends in "a". "West" ends in "t". Joined, they make "at". The answer is at.',
    ),
    (
        'Join the last letters of the words in "Felix Young".',
        '"Felix" ends in "x". "Young" ends in "g". Joined, they make "xg". The answer is xg.',
    ),
]
COIN_FLIP_EXAMPLES = [
    (
        "A coin shows heads. Nora turns it over. Felix leaves it. Does it show heads now?",
        "After Nora it shows tails. After Felix it still shows tails. The answer is no.",
    ),
    (
        "A coin shows heads. Omar turns it over. Pia turns it over. Does it show heads now?",
        "After Omar it shows tails. After Pia it shows heads. The answer is yes.",
    ),
]


def last_letters(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        words = rng.sample(NAMES, 4)
        question = f'Join the last letters of the words in "{" ".join(words)}".'
        yield question, "".join(word[-1] for word in words)


def coin_flips(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        turns = {name: rng.random() < 0.5 for name in rng.sample(NAMES, 4)}
        acts = (f"{who} {'turns it over' if did else 'leaves it'}." for who, did in turns.items())
        question = f"A coin shows heads. {' '.join(acts)} Does it show heads now?"
        yield question, "no" if sum(turns.values()) % 2 else "yes"


if __name__ == "__main__":
    main(
        letters=Task(last_letters, LAST_LETTER_EXAMPLES, max_tokens=100),
        coins=Task(coin_flips, COIN_FLIP_EXAMPLES, max_tokens=100),
    )
