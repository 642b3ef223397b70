"""Which answers count as one, and that hostile text is harmless."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scwrap import vote


def groups(*answers, prompt=None):
    return [
        (e.answer, e.count)
        for e in vote([f"Final answer: {a}" for a in answers], prompt=prompt).tally
    ]


@pytest.mark.parametrize(
    "answers",
    [
        ("1000", "$1,000", "1000.00", "1 000", "1e3", "1 \\times 10^3", "one thousand", "10^3"),
        ("1/2", "0.5", "½", "\\frac12", "one half", "\\tfrac{2}{4}", "2^{-1}", "1/2 or 0.5"),
        ("2.4 million", "2,400,000", "$2.4M", "24,00,000", "2.400.000", "2.4×10⁶", "240万"),
        ("-5", "−5", "minus five", "-$5", "$-5", "negative 5"),
        ("84", "٨٤", "८४", "８４", "eighty-four", "084"),
        ("0.3", "0.30000000000000004"),
        ("1/3", "0.\\overline{3}", "0.333333333333333", "0.3333333333333333"),
        ("2\\frac{1}{2}", "2½", "2.5", "5/2", "two and a half"),
        ("$18", "18 dollars", "18 USD", "\\$18.00", "$18 in total"),
        ("5 km", "5km", "5 kilometres", "5\\,\\mathrm{km}", "5 \\text{ Kilometers}"),
        ("9 m^2", "9 square meters", "9 m²", "9\\text{ m}^2"),
        ("60 mph", "60 miles per hour"),
        ("20°C", "20 degrees Celsius", "20^\\circ\\text{C}", "20 ℃"),
        ("3 boxes", "3 box", "three boxes"),
        ("\\sqrt{8}", "2\\sqrt2", "2√2", "2*2**0.5", "8^{1/2}"),
        ("\\frac{\\pi}{2}", "pi/2", "π/2", "0.5\\pi", "\\frac\\pi2"),
        ("4", "\\sqrt{16}", "\\sqrt[3]{64}", "\\log_2 16", "\\binom{4}{1}"),
        ("\\ln 8", "3\\ln 2", "3*ln(2)"),
        ("e^{2x}", "exp(2*x)"),
        ("\\cosh x", "(e^x + e^{-x})/2"),
        ("\\omega_d^2 \\dot{x}_0", "\\dot{x}_{0}\\omega_{d}^{2}"),
        ("ma + bv = f", "f - bv = ma"),
        ("(1, 2, 3)", "1, 2, 3"),
        ("2\\sin x\\cos x", "2*cos(x)*sin(x)"),
        ("3+4i", "4i + 3", "3.0 + 4.0i"),
        ("x^2-1", "(x-1)(x+1)", "x**2 - 1", "f(x) = x² - 1"),
        ("x > 4", "4 < x"),
        ("2x + 3y = 6", "6 = 3y + 2x", "2x + 3y - 6 = 0"),
        ("(1/2, 3)", "\\left( 0.5, 3 \\right)", "(x, y) = (0.5, 3)"),
        ("(-\\infty, 1) \\cup (2, \\infty)", "(2, ∞) ∪ (-∞, 1)"),
        ("x = 2 or x = 3", "x = 3, x = 2", "\\{2, 3\\}"),
        ("x = 2, y = 5", "y = 5 and x = 2"),
        ("1 \\pm \\sqrt{2}", "\\{1-\\sqrt2, 1+\\sqrt2\\}"),
        ("\\begin{pmatrix} 1/2 \\\\ 3 \\end{pmatrix}", "\\begin{bmatrix}0.5\\\\3\\end{bmatrix}"),
        ("2031-03-01", "March 1st, 2031", "1 Mar 2031", "Saturday, March 1, 2031"),
        ("12/25/2030", "25/12/2030", "December 25, 2030"),
        ("7:30 pm", "7:30 P.M.", "19:30"),
        ("10-15 days", "10 to 15 days", "between ten and fifteen days"),
        ("2 hours 30 minutes", "2 h and 30 min"),
        ("-5 °C", "5 degrees Celsius below zero"),
        ("1986 [1]", "1986", "~~1968~~ 1986"),
        ("C", "(c)", "Option C", "C. Nitrogen", "C) Nitrogen", "\\text{(C)}"),
        ("A, C", "C and A"),
        ("yes", "Yes!", "**YES**", "True"),
        ("New York", '"new york"', "*New York*.", "New  York"),
        ("['a', 'b']", '["a","b"]'),
    ],
    ids=lambda answers: answers[0],
)
def test_spellings_of_one_answer_vote_together(answers):
    assert [count for _, count in groups(*answers)] == [len(answers)]


@pytest.mark.parametrize(
    "answers",
    [
        ("1.5", "15", "-15", "1/5", "1:5", "1, 5", "1-5", "1.5 million"),
        ("1/3", "0.33", "0.333", "0.3333333"),
        ("123456789012345.67", "123456789012345.68"),
        ("3.14159265358979323846", "3.14159265358979323847", "\\pi"),
        ("10^{40}", "10^{40} + 1", "10^{40} + \\sqrt{2}", "10^{40}\\pi", "10^{40}\\pi + 1"),
        ("50%", "0.5"),
        ("5 apples", "5 oranges", "5 km", "5 km north", "5 km south"),
        ("$18 per day", "$18 per week"),
        ("300 BC", "300 AD"),
        ("2 dogs and 3 cats", "2 dogs and 4 cats", "2 dogs"),
        ("3 hours 20 minutes", "3 hours 40 minutes", "3 hours"),
        (
            "5",
            "5!",
            "5 squared",
            "5x",
            "more than 5",
            "at least 5",
            "5 or more",
            "5+",
            "<5",
            "not 5",
        ),
        ("10-15", "20-25", "-5", "10"),
        ("0101", "101"),
        ("1.2.3", "1.2.4", "1.23"),
        ("192.168.1.1", "192.168.11"),
        ("x = 3", "y = 3"),
        ("t^3 + 8t + 8 = 0", "t^3 + 8 = 0", "0"),
        ("a + b = 6", "a - b = 6"),
        ("All reals except x = -4", "-4"),
        ("x + y = 5", "x - y = 5", "5"),
        ("x", "|x|", "\\sqrt{x^2}+0y", "-x"),
        ("\\sin x", "\\cos x", "\\sin 2x", "2\\sin x", "\\sin^{-1} x", "\\frac{1}{\\sin x}"),
        ("\\log 2", "\\ln 2"),
        ("2k - 3 m", "2k - 3"),
        ("(1, 2)", "(2, 1)", "[1, 2]", "\\{1, 2\\}"),
        ("1, 2, 3", "3, 2, 1", "123"),
        ("listen", "silent"),
        ("B12", "12B", "B6"),
        ("H2O", "H2O2"),
        ("B. Obama", "B. Franklin"),
        ("A. J. Cronin", "A. A. Milne"),
        ("B, A, C", "A, B, C"),
        ("Room 5 is empty", "Room 5 is full", "5"),
        ("Paris, Texas", "Paris, France"),
        ("Go left. Then stop.", "Go left. Then run."),
        ("No country for old men", "no"),
        ("03/04/2030", "04/03/2030", "March 4, 2030"),
        ("7:30", "19:30"),
        ("\n- eggs\n- milk", "\n- eggs\n- flour"),
        ("\n1 2\n3 4", "\n1 2\n4 3"),
    ],
    ids=lambda answers: answers[0],
)
def test_different_answers_stay_apart(answers):
    assert [count for _, count in groups(*answers)] == [1] * len(answers)


def test_a_bare_value_joins_a_unit_only_if_it_is_the_one_given():
    assert groups("5 km", "5", "5") == [("5", 3)]
    assert groups("5 km", "5 km", "5 m", "5") == [("5 km", 2), ("5 m", 1), ("5", 1)]


def test_what_the_question_counts_goes_without_saying():
    assert groups("5 pupils", "5 children", "5", prompt="How many pupils walk?") == [("5", 3)]


def test_working_counts_only_where_it_was_asked_for():
    answers = "(1 + 2) * 8 = 24", "4 * 6 = 24"
    assert groups(*answers) == [("24", 2)]
    assert len(groups(*answers, prompt="Make 24 with the four operations.")) == 2


@pytest.mark.parametrize("prompt", ["Who won, Ann or Bob?", "Ann and Bob raced. Which one won?"])
@pytest.mark.parametrize("reply", ["{} is the winner.", "Final answer: {} is faster", "{} led it."])
def test_remarks_about_different_names_stay_apart(prompt, reply):
    tally = vote([reply.format("Ann"), reply.format("Bob")], prompt=prompt).tally
    assert all(entry.count == 1 for entry in tally)


def test_the_prompt_says_whether_a_list_has_an_order():
    assert len(groups("2, 9", "9 and 2", prompt="Find all roots of x^2 - 11x + 18.")) == 1
    assert len(groups("2, 9", "9, 2", prompt="Sort the roots of x^2 - 11x + 18.")) == 2


def test_the_prompt_says_whether_the_month_comes_first():
    assert len(groups("03/04/2030", "March 4, 2030", prompt="Give the date as MM/DD/YYYY.")) == 1
    assert len(groups("03/04/2030", "3 April 2030", prompt="Give the date as DD/MM/YYYY.")) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "9^{9^{9^9}}",
        "9" * 10_000,
        "{" * 10_000 + "1" + "}" * 10_000,
        "(" * 400 + "1" + ")" * 400,
        "\\sqrt" * 150 + "2",
        "99999999!",
        "1e999999999",
        "10^{4000}",
        "1/0",
        "__import__('os').getcwd()",
        '{"a": 1e999999999}',
        '{"a":' * 5_000 + "1" + "}" * 5_000,
    ],
    ids=lambda answer: answer[:12],
)
def test_hostile_answers_equal_only_themselves_in_any_thread(answer):
    with ThreadPoolExecutor(1) as pool:
        tally = pool.submit(groups, answer, answer, "7").result()
    assert [count for _, count in tally] == [2, 1]


PIECES = [
    *"019.,-/^!{}()[]$%=|_\"'*:\n x²½٣",
    "\\frac",
    "\\sqrt",
    "\\log",
    "\\boxed{",
    "e9",
    " or ",
]
PIECES += ["The answer is ", "<answer>", "</think>", "```", "A", "(B)", "\\pm", " km", "answer"]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.sampled_from([None, "How many is 6 * 14?", "Which?\nA. 1\nB. x", "Rate it from 1 to 5."]),
)
def test_any_text_is_read_without_error_and_equals_itself(text, prompt):
    result = vote([text, text], prompt=prompt)
    assert [entry.count for entry in result.tally] in ([], [2])
    assert result.to_dict()["text"] == text
