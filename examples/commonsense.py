"""Commonsense reasoning: multiple choice, in CommonsenseQA's shape.

    python examples/commonsense.py --model local --questions 10 -n 5

The questions were written for this example, and their answers are model-labelled.
"""

import random

from run import Task, main

EXAMPLES = [
    (
        "What would you take to stay dry in the rain?\n(A) a fork\n(B) an umbrella\n(C) a candle",
        "It has to keep water off you, and an umbrella does that. The answer is (B).",
    ),
    (
        "Where does a fish live?\n(A) in a nest\n(B) in a drawer\n(C) in a pond",
        "A fish needs water, and only a pond has it. The answer is (C).",
    ),
    (
        "Why would someone yawn?\n(A) they are tired\n(B) they are tall\n(C) they are rich",
        "People yawn when they need sleep. The answer is (A).",
    ),
]

# The right option is first here, and is shuffled among the others below.
QUESTIONS = [
    ("Where would you keep milk so that it lasts?", "a fridge", "an oven", "a wardrobe"),
    ("What happens to ice left in the sun?", "it melts", "it rusts", "it grows"),
    ("What would you use to reach a high shelf?", "a ladder", "a pillow", "a spoon"),
    ("Why might someone whisper in a library?", "to be polite", "to keep warm", "to see better"),
    ("What does a plant do if nobody waters it?", "it wilts", "it blooms", "it floats"),
    ("Which would break if it fell on a stone floor?", "a wine glass", "a sock", "a sponge"),
    ("Whom would you call about a leaking pipe?", "a plumber", "a dentist", "a pilot"),
    ("The street is wet at dawn. What probably happened?", "it rained", "a sale", "an eclipse"),
    ("What would you take into a dark cave?", "a torch", "a kite", "sunglasses"),
    ("How does someone feel after losing their keys?", "annoyed", "proud", "well fed"),
    ("Which fits in a coat pocket?", "a wallet", "a bicycle", "a door"),
    ("What do you do before crossing a busy road?", "look both ways", "sit down", "shut your eyes"),
]


def problems(count, seed=0):
    rng = random.Random(seed)
    for question, *options in QUESTIONS[:count]:
        yield {"question": question, "choices": rng.sample(options, 3), "answer": options[0]}


if __name__ == "__main__":
    main(commonsense=Task(problems, EXAMPLES, max_tokens=80))
