"""What the default reader finds in a reply, and when it abstains."""

import json
from pathlib import Path

import pytest

from scwrap import Sample, vote

CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "data" / "cases.jsonl").read_text("utf-8").splitlines()
]

PENS = "A shop has 6 boxes of 14 pens. How many pens is that?"
EGGS = "Janet has 16 eggs, eats 3, bakes with 4 and sells the rest at $2. How much does she make?"
AIR = "Which gas makes up most of the air?\nA. Oxygen\nB. Argon\nC. Nitrogen\nD. Carbon dioxide"
SUMS = "What is 15% of 80?\n(A) 8\n(B) 10\n(C) 12\n(D) 15"
TONE = 'Classify as positive, negative or neutral: "It broke on day 1."'
BALL = "A bat and a ball cost $1.10, the bat $1 more. How much is the ball?"
PAIR = "Which response is better?\n\nResponse A: It is 4.\nResponse B: It is 5."
ROUTE = [
    {"role": "system", "content": "Categories:\n- billing: payments\n- technical: bugs"},
    {"role": "user", "content": "Why was I charged twice? Fix it."},
]
STYLED = [
    {"role": "system", "content": "Write clearly. Explain things simply."},
    {"role": "user", "content": "What is 17 * 23?"},
]
RATE = "Rate this essay on a scale of 1 to 10."


def together(first, second, prompt=None):
    tally = vote([first, second], prompt=prompt).tally
    return len(tally) == 1 and tally[0].count == 2


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['id']}-{case['fault']}")
def test_labelled_case(case):
    if case["type"] == "same":
        a, b = (f"Final answer: {case[side]}" for side in "ab")
        assert together(a, b) == together(b, a) == case["same"]
    elif case["expected"] is None:
        assert vote([case["text"]], prompt=case["prompt"]).answer is None
    else:
        assert together(case["text"], f"Final answer: {case['expected']}", case["prompt"])


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("The answer is $1,000.", "1000"),
        ("**Final Answer:** $\\boxed{1{,}000}$", "1000"),
        ("**Answer**: 42", "42"),
        ("__Answer:__ _42_", "42"),
        ("## Answer\n**42**", "42"),
        ("Final answer:\n\\[\n\\frac{3}{4}\n\\]", "3/4"),
        ("Final answer:\n- 42", "42"),
        ("Final answer: - sin(x) + C", "- sin(x) + C"),
        ("Final Answer: The final answer is $42$. I hope it is correct.", "42"),
        ("Final answer: Paris. I hope that helps!", "Paris"),
        ("The answer is Paris, because it is the seat of government.", "Paris"),
        ("The answer is **Paris**, the city on the Seine.", "Paris"),
        ("The answer is Dr. Jekyll.", "Dr. Jekyll"),
        ("The answer to the question of who won is Brazil.", "Brazil"),
        ("The answer is approximately 3.14.", "3.14"),
        ("The answer is 42 (six sevens).", "42"),
        ("The answer is 42, since 6 * 7 = 42.", "42"),
        ("The answer is 6 * 7 = 42.", "42"),
        ("Answer: 42\nExplanation: 40 plus 2 more, in 3 steps.", "42"),
        ("The answer is 42. If there were 8 boxes, the answer would be 48.", "42"),
        ("The answer is 42. We check it: 42 / 6 = 7, so the answer is correct.", "42"),
        ("So \\boxed{42}. This answer is a multiple of 7.", "42"),
        ("<answer>\n42\n</answer>", "42"),
        ("<answer>Adding up, we get \\boxed{42}.</answer>", "42"),
        ("I will put it in <answer></answer> tags. 6 * 7 = 42.\n<answer>42</answer>", "42"),
        ("<|begin_of_box|>42<|end_of_box|>", "42"),
        ("[THINK]The answer is 40?[/THINK]42", "42"),
        ("<|channel|>analysis<|message|>Answer: 7<|end|><|channel|>final<|message|>42", "42"),
        ("The answer is 42.<|im_end|>The answer is 7.", "42"),
        ("The answer is 42.\r\n\r\nQ: What is 3 + 4?\r\nA: The answer is 7.", "42"),
        ("Who?\nQuestion: Who won?\nAnswer: Ann\nSo the final answer is: 42", "42"),
        ('Action: Answer("B")', "B"),
        ("The answer is (B) Mars.", "B"),
        ("B) Mars", "B"),
        ("Final answer: E. coli", "E. coli"),
        ("Yes, it is.", "yes"),
        ("SPAM", "SPAM"),
        ("on", "on"),
        ("She has 18 eggs left.", "18"),
        ("So she pays 1000.00", "1000"),
        ("3 * 6 = 18, so she earns $18 every day.", "18"),
        ("Final answer: She makes **$18** a day.", "18"),
        ("Final answer: one hundred and five", "105"),
        ("Final answer: 02134", "02134"),
        ("Final answer: 12 Angry Men", "12 Angry Men"),
        ("Final answer: unknown", "unknown"),
        ("Final answer: not enough information", "not enough information"),
        ("La réponse finale est : 42", "42"),
        ("Ответ: 42", "42"),
        ("答えは４２です。", "42"),
        ("정답은 42입니다.", "42"),
        ("答案：42个", "42"),
        ("The essay is clear but thin.\nRating: [[7]]", "7"),
        ("Score: 7/10\nIt makes 3 good points.", "7"),
    ],
)
def test_reads_a_reply_without_its_prompt(text, answer):
    assert vote([text]).answer == answer


@pytest.mark.parametrize(
    ("prompt", "text", "answer"),
    [
        (PENS, "There are 84 pens. Each box has 14.", "84"),
        (PENS, "84 pens. That is 6 boxes of 14.", "84"),
        (PENS, "6 x 14 = 84\n\nCheck: 84 / 6 = 14.", "84"),
        (PENS, "There are 84 pens in the 6 boxes. Let me know if you need 2 more!", "84"),
        (PENS, "6 boxes of 14 pens is 84 pens, not 20.", "84"),
        (PENS, "The shop has eighty-four pens.", "84"),
        (PENS, "Multiply:\n\n$$6 \\times 14 = 84$$", "84"),
        (PENS, "Multiply:\n\\[\n6 \\times 14 = 84 \\text{ pens}\n\\]", "84"),
        (PENS, "6*14 = 84 pens in the shop", "84"),
        (PENS, "Since each of 2 halves holds 42, the shop stocks 84.", "84"),
        (PENS, "```python\nprint(6 * 14)\n<answer>84</answer>", "84"),
        (PENS, "Multiply the two.\n\n84", "84"),
        (PENS, "1. There are 6 boxes.\n2. Each has 14.\n3. Total: 84 pens", "84"),
        (PENS, "6 * 14 = 84 pens\n\nQuestion: A box has 9 pens. How many", "84"),
        (PENS, "```python\nanswer = 6 * 14\n```\nThis prints 84.", "84"),
        (PENS, "total = 6 boxes * 14 pens/box = 84 pens", "84"),
        (PENS, "Final answer: 84 pens in 6 boxes", "84"),
        (PENS, "Final answer: a total of 84 pens", "84"),
        (EGGS, "She sells 16 - 3 - 4 = 9 eggs. She makes $18 by selling 9 eggs.", "18"),
        (EGGS, "9 * 2 = 18. So, Janet makes \\$18 at the market.", "18"),
        (EGGS, "She makes \\(9 \\times 2 = 18\\) dollars.", "18"),
        ("Tom has three cats and buys two. How many now?", "Tom now has five cats.", "5"),
        ("What is 2+2?", "2+2 equals 4.", "4"),
        ("What is 2+2?", "2 + 2 = 4", "4"),
        ("How many moons has Mars?", "Mars has two moons. They were found in 1877.", "2"),
        ("When was the Bastille stormed?", "It was stormed on 14 July 1789.", "14 July 1789"),
        ("What is the capital of France?", "The capital of France is Paris.", "Paris"),
        ("What is the capital of France?", "**Paris** is the capital of France.", "Paris"),
        ("What is the capital of Peru?", "Final answer: Lima is the capital of Peru.", "Lima"),
        ("Who wrote Emma?", "Emma was written by Jane Austen.", "Jane Austen"),
        ("Which is larger, 9.11 or 9.9?", "9.9 is larger than 9.11.", "9.9"),
        ("Is 91 prime?", "No. 91 = 7 x 13.", "no"),
        ("Is 91 prime?", "91 = 7 x 13, so no.", "no"),
        ("Is 91 prime?", "**No**, since it has 4 divisors.", "no"),
        ("Write 5 in binary.", "101", "101"),
        ("Explain how many legs 3 cats have.", "Each has 4, so 3 cats have 12 legs.", "12"),
        (AIR, "c", "C"),
        (AIR, "Nitrogen", "C"),
        (AIR, "**C. Nitrogen**\n\nOxygen (A) is only 21%.", "C"),
        (AIR, "C\n\nOxygen is only a fifth of the air.", "C"),
        (AIR, "Air is mostly nitrogen.", "C"),
        (AIR, "It is not oxygen but nitrogen.", "C"),
        (AIR, "The correct option is C.", "C"),
        (AIR, "I would go with C.", "C"),
        (AIR, "C is correct.", "C"),
        (AIR, "The main gas is:\n\nC) Nitrogen\n\nOxygen comes second.", "C"),
        (AIR, "A. Oxygen: no.\nB. Argon: no.\nC. Nitrogen: this is correct.\nD. A trace.", "C"),
        (AIR, "Option A is wrong. Option C is right. Option D is not.", "C"),
        (AIR, "The answer is a gas called nitrogen.", "C"),
        (AIR, "Answer: \\boxed{\\textbf{(C)}\\ \\text{Nitrogen}}", "C"),
        (AIR, "Answer: C (not A)", "C"),
        (AIR, "Answer: CA", "A, C"),
        (AIR, "Answer: A) Oxygen and C) Nitrogen", "A, C"),
        (SUMS, "0.15 * 80 = 12", "C"),
        (SUMS, "\\boxed{12.0}", "C"),
        ("Pick one: (a) red (b) green (c) blue", "It is blue.", "C"),
        ("Which is a fish?\n1. Whale\n2. Trout", "Trout", "2"),
        ("Which cell?\nA. B cells\nB. T cells", "Answer: B cells", "A"),
        (f"Q: {SUMS}\nA: (C)\n\nQ: {AIR}\nA:", "The answer is argon.", "B"),
        (f"Q: {SUMS}\nA: (C)\n\nQ: What is 3 * 4?\nA:", "The answer is 12.", "12"),
        ("Parts:\n(a) Find x.\n(b) Find 2x.", "Final answer: 6", "6"),
        (TONE, "The sentiment is negative.", "negative"),
        (TONE, "Negative sentiment", "Negative"),
        (TONE, "Negative. The buyer is far from positive.", "Negative"),
        ("Which is bigger, New York or Los Angeles?", "New York is bigger.", "New York"),
        ("Reply strongly agree, agree or disagree.", "I strongly agree.", "strongly agree"),
        (TONE, "This is negative rather than neutral.", "negative"),
        (TONE, "I would call it **negative**, as it broke on day 1.", "negative"),
        ("Is this spam or not spam? 'Lunch at 1?'", "This message is not spam.", "not spam"),
        ("Categories: billing, bug report, other\n\nIt crashes.", "A bug report.", "bug report"),
        ("Is the light on or off?", "The switch closes the circuit here.\n\non", "on"),
        (BALL, "The ball costs $0.05 and the bat costs $1.05.", "0.05"),
        (BALL, "**The ball costs $0.05.**\n\n2x + 1 = 1.10\nA dime would make it $1.20.", "0.05"),
        (STYLED, "Sure! 17 multiplied by 23 is 391. Anything else?", "391"),
        (ROUTE, "This is a billing issue.", "billing"),
        (ROUTE, "billing (charged 2 times)", "billing"),
        (ROUTE, "Category: billing - a double charge", "billing"),
        (PAIR, "Response A is vague. Response B is better.", "B"),
        (PAIR, "Response B is better than Response A.", "B"),
        (PAIR, "Winner: Response B", "B"),
        ("How many r's in strawberry?", "Count: r (1), r (2), r (3).\nThere are 3 r's.", "3"),
        ("Extract the email: write to bob@x.com", "The email is bob@x.com.", "bob@x.com"),
        ("Extract the order id: 'about AB-12'", "Order ID: AB-12", "AB-12"),
        ("What does print(2**3) show?", "The output is:\n```\n8\n```", "8"),
        (TONE, "It is negative, as it is not positive.", "negative"),
        (AIR, f"Topic: Air\nQuestion: {AIR}\nThe answer is C.", "C"),
        (RATE, "I would give it a 7 out of 10.", "7"),
        (RATE, "Clarity score: 5\nOverall score: 7", "7"),
        (RATE, "7/10. It makes 3 good points.", "7"),
        (RATE, "**7/10**\n\nIt makes 3 good points and 2 weak ones.", "7"),
        ("Wie viel kostet es?", "Antwort: 1.250,50 €", "1250.5"),
    ],
)
def test_reads_a_reply_as_its_prompt_suggests(prompt, text, answer):
    assert vote([text], prompt=prompt).answer == answer


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        (PENS, "The answer is either 84 or 96."),
        (PENS, "Is the answer 84? Let me think."),
        (PENS, "The answer is not 20."),
        (PENS, "I don't have the ability to count. Try a calculator for the 6 boxes."),
        (PENS, "Finally, we multiply this by 14 to get the total."),
        (PENS, "Final answer: I cannot tell from this."),
        (PENS, "Final answer: [your answer here]"),
        (PENS, "Final answer: \\boxed{"),
        (PENS, "First, 6 * 10 = 60. Then we take the remaining pens and"),
        (PENS, "First, 6 * 10 = 60. Then 60 + 24 ="),
        (PENS, "I'm sorry, but I can't help with 6 boxes."),
        (PENS, '{"reasoning": "6 * 14 = 84, and then'),
        (PENS, '{"answer": null}'),
        (AIR, "The answer is A or C."),
        (AIR, 'Answer("A") or Answer("C")'),
        (AIR, "The answer is (N/A)."),
        (AIR, "It is not oxygen."),
        (AIR, "A. Oxygen\nB. Argon\nC. Nitrogen\nD. Carbon dioxide"),
        (AIR, "A good question! I am not sure."),
        (TONE, "It is not positive."),
        (None, "..."),
        (None, "Let me think about this."),
        (None, "I don't know."),
    ],
)
def test_abstains_when_no_answer_is_stated(prompt, text):
    result = vote([text], prompt=prompt)
    assert result.answer is None
    assert result.samples[0].reason


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        (None, "Dear Sam,\n\nI am afraid the answer is no. Call me by 5.\n\nBest,\nAna"),
        (None, "The firm grew fast last year. Sales rose by 12% and it opened 3 shops in May."),
        (
            None,
            "Here it is:\n```python\ndef f():\n    answer = 42\n    return answer\n```\nOutput: 42",
        ),
        ("Summarise: sales were 40, then 52.", "Sales rose from 40 to 52, so growth is 30%."),
        ("Write a function to count how many of 3 lists are empty.", "Use sum. It returns 2."),
        ("Write a haiku.", "Five petals falling\nover 3 stones in the stream\nspring is 1 day old"),
        ("Tell me about Rome.", "Rome is old. Its population is 2.8 million."),
        ("What is photosynthesis?", "It is how plants turn light and 6 CO2 into sugar and oxygen."),
        ("I have 2 kids and no sleep. Any advice?", "Rest. Most adults need 8 hours."),
        ("hi", "Hello! How can I help you today?"),
        ("How do I reset my router?", "1. Unplug it.\n2. Wait 30 seconds.\n3. Plug it in."),
        ("Summarise this chat.\nA: Lunch?\nB: At 1.", "They agree to have lunch at 1."),
    ],
)
def test_open_ended_text_is_not_mined_for_an_answer(prompt, text):
    result = vote([text], prompt=prompt)
    assert (result.answer, result.method, result.text) == (None, "central", text)


@pytest.mark.parametrize("text", ["A", "positive", "42", "-3.5", "Yes", "(B)", "tech_support"])
def test_a_bare_label_votes_even_when_cut_off(text):
    assert vote([Sample(text, truncated=True)]).answer is not None


@pytest.mark.parametrize(
    "text", ["The", "Let me", "The answer is 4", "6 * 14 = 8", "<think>", "**"]
)
def test_anything_else_that_is_cut_off_abstains(text):
    assert vote([Sample(text, truncated=True)]).samples[0].reason == "truncated"


def test_a_base_model_cut_off_in_the_next_question_still_votes():
    text = "6 * 14 = 84. The answer is 84.\n\nQ: A box holds 9"
    assert vote([Sample(text, truncated=True)], prompt=PENS).answer == "84"


@pytest.mark.parametrize(
    "prompt",
    [
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": AIR}],
        [{"role": "developer", "content": AIR}, {"role": "user", "content": "Go on."}],
        [{"role": "user", "content": [{"type": "image"}, {"type": "input_text", "text": AIR}]}],
        [
            {"role": "user", "content": SUMS},
            {"role": "assistant", "content": "C"},
            {"role": "user", "content": AIR},
            {"role": "assistant", "content": None},
            {"type": "function_call_output", "output": "78%"},
            {"role": "tool", "content": SUMS},
            {"role": "user", "content": [{"type": "tool_result", "content": SUMS}]},
        ],
        "lorem ipsum " * 50_000 + "\n" + AIR,
    ],
    ids=["system", "developer", "parts", "history", "long"],
)
def test_options_come_from_the_last_question_of_any_prompt(prompt):
    assert vote(["The answer is argon."], prompt=prompt).answer == "B"
