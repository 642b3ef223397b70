"""Ordinary chat replies to ordinary questions, with no format asked for."""

import pytest

from scwrap import vote


def answers(prompt, replies):
    return [vote([reply], prompt=prompt).answer for reply in replies]


@pytest.mark.parametrize(
    ("prompt", "answer", "replies"),
    [
        (
            "What is the capital of France?",
            "Paris",
            [
                "The capital of France is Paris, known for its landmarks.",
                "Great question! Paris is the capital of France.",
                "Paris. Many people think that it is Lyon.",
                "While Lyon is a large city in France, the capital is Paris.",
                "Lyon is a large city in France. The capital of France is Paris.",
                "However, the capital is Paris.",
                "It's Paris! 🥐",
            ],
        ),
        (
            "Who wrote Pride and Prejudice?",
            "Jane Austen",
            [
                "Jane Austen wrote Pride and Prejudice in 1813.",
                "**Pride and Prejudice** was written by **Jane Austen**, and published in 1813.",
                "The author is Jane Austen.",
                "It was written by the English novelist Jane Austen.",
                "Pride and Prejudice was written in Hampshire by Jane Austen.",
            ],
        ),
        (
            "Who founded Google?",
            "Larry Page and Sergey Brin",
            [
                "Google was founded in September 1998 by Larry Page and Sergey Brin.",
                "Google was founded by **Larry Page** and **Sergey Brin**.",
            ],
        ),
        (
            "If Tom is taller than Ann and Ann than Joe, who is shortest?",
            "Joe",
            [
                "Joe is the shortest.",
                "Since Tom > Ann > Joe, the shortest is Joe.",
                "Tom is taller than Ann. So Joe is shortest.",
                "Tom is taller than both.\n\n**Joe is the shortest.**",
            ],
        ),
        (
            "What day comes 3 days after Monday?",
            "Thursday",
            ["Three days after Monday is Thursday.", "3 days after Monday is **Thursday**."],
        ),
        (
            "Which is larger, 9.11 or 9.9?",
            "9.9",
            [
                "The larger number is 9.9 because 0.90 > 0.11.",
                "9.9 is greater than 9.11.",
            ],
        ),
        (
            "Which country won the 2018 World Cup?",
            "France",
            ["France won the 2018 FIFA World Cup, beating Croatia 4-2.", "It was France."],
        ),
        (
            "What gas do plants absorb?",
            "carbon dioxide",
            ["Plants absorb carbon dioxide (CO2) from the air.", "They take in carbon dioxide."],
        ),
        ("What is the boiling point of water?", "212", ["Water boils at 212 °F at sea level."] * 2),
        (
            "The plant opened in 1987. Priya Nair runs it.\n\nWho manages the plant?",
            "Priya Nair",
            ["According to the context, the plant is managed by Priya Nair [1]."],
        ),
        ("What is Ann's birthday?", "May 6, 2002", ["Ann's birthday is May 6, 2002, she says."]),
        ("And Italy?", "Rome", ["The capital of Italy is Rome."]),
        ("Quelle est la capitale du Canada ?", "Ottawa", ["La capitale du Canada est Ottawa."]),
        ("日本の首都はどこですか？", "東京", ["日本の首都は**東京**です。"]),
    ],
)
def test_the_answer_is_what_the_replies_add_to_the_question(prompt, answer, replies):
    result = vote(replies, prompt=prompt)
    assert (result.answer, result.agreement) == (answer, 1)


@pytest.mark.parametrize(
    ("prompt", "answer", "replies"),
    [
        (
            "Is 91 prime?",
            "no",
            [
                "No, 91 = 7 × 13.",
                "Nope! 7 × 13 = 91.",
                "91 is not a prime number, since 7 divides it.",
                "91 / 7 = 13.\n\nTherefore, 91 is **not** prime.",
                "7 divides it. So no, it is composite.",
            ],
        ),
        ("Is 97 prime?", "yes", ["97 is a prime number."]),
        ("Can penguins fly?", "no", ["Penguins can't fly, but they swim well."]),
        ("Does Python have classes?", "yes", ["Yes, it does.\n\n```python\nclass A: ...\n```"]),
        (
            "True or false: bats are blind.",
            "false",
            ["That statement is false. Many believe it is true."],
        ),
        ("Ist 15 eine Primzahl?", "nein", ["Nein, 15 ist durch 3 teilbar."]),
    ],
)
def test_a_yes_or_no_is_read_from_the_first_word_or_a_restatement(prompt, answer, replies):
    assert answers(prompt, replies) == [answer] * len(replies)


@pytest.mark.parametrize(
    ("prompt", "answer", "replies"),
    [
        (
            "A $40 shirt is 25% off. What's the sale price?",
            "30",
            ["The sale price is $30. You save $10."],
        ),
        (
            "Of 63 sheep, 27 are sold. How many sheep are left?",
            "36",
            ["63 - 27 = 36\n\n36 sheep are left. If he sold 10 more, he would have 26."],
        ),
        (
            "What is the square root of 144?",
            "12",
            ["The square root of 144 is 12, because 12 × 12 = 144."],
        ),
        (
            "How many people work at the plant?",
            "340",
            ["The plant, which opened in 1987, employs 340 people."],
        ),
        ("What year did the Berlin Wall fall?", "1989", ["It fell on November 9, 1989."]),
        (
            "Rate the answer from 1 to 5.",
            "2",
            ["The answer is terse and lacks detail.\n\n**Rating: 2**"],
        ),
    ],
)
def test_a_figure_is_read_past_reasons_and_remarks(prompt, answer, replies):
    assert answers(prompt, replies) == [answer] * len(replies)


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Is 91 prime?", "To check whether 91 is prime, we would test small divisors."),
        ("Is Tom taller than Ann?", "Ann is taller than Tom, I have heard some say."),
        ("Isn't 91 prime?", "91 is prime, or so I was once told by a friend."),
        ("What is the capital of Turkey?", "Istanbul is not the capital of Turkey."),
        ("Which is larger, 9.11 or 9.9?", "9.11 might look larger at first sight."),
        ("Who is the CFO?", "The text names Priya Nair as the manager; no CFO is mentioned."),
        ("Who won the race?", "The race was won by **5 or 6** of them."),
        ("Ann is 3. What is the date?", "Without more facts, we cannot determine the date."),
        ("What is a black hole?", "A **black hole** is a region of space."),
        ("Who was Napoleon?", "Napoleon Bonaparte was a French general."),
        ("What should I cook tonight?", "You could cook **pasta carbonara**. It takes 20 minutes."),
        ("What are the benefits of exercise?", "The benefits of exercise are numerous."),
        ("Was ist Photosynthese?", "Photosynthese ist ein Prozess, bei dem Pflanzen Licht nutzen."),
    ],
)
def test_a_doubt_a_denial_or_an_account_gives_no_answer(prompt, reply):
    assert answers(prompt, [reply]) == [None]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('20 - 6 = 14.\n"Final answer: 14."', "14"),
        ('My last line is "Final answer: 14".', "14"),
        ('"Answer: 14"', "14"),
        ('Final answer: 14."', "14"),
        ("Final answer: ... 14", "14"),
        ('Final answer: 14\n\nFinal answer: "Final answer: ..."', "14"),
        ("Final answer: Final answer:", None),
    ],
)
def test_a_model_that_copies_the_instruction_is_read_past_the_copy(reply, expected):
    assert vote([reply], prompt="How many apples are left?").answer == expected
