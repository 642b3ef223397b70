from html.parser import HTMLParser

import scwrap
from scwrap import Sample


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


def test_a_result_shows_its_tally_and_every_path():
    paths = ["So it is $12.", "The answer is 12.", "The answer is 15."]
    page = Page(scwrap.vote([*paths, Sample("First we", truncated=True)]))
    for words in [*paths, "50% agree", "2 votes", "1 vote", "no vote (truncated)"]:
        assert words in page.text


def test_what_a_model_wrote_stays_text():
    attack = '"></div><script>alert(1)</script><img src=x onerror=alert(1)>'
    samples = [attack, Sample("", error=attack), Sample("", tool_calls=[(attack, "{}")])]
    page = Page(scwrap.vote([attack, *samples], answer=lambda text: text))
    assert attack in page.text
    assert page.tags.isdisjoint({"script", "img"}) and page.attributes <= {"style", "class"}


def test_a_result_with_no_answer_says_so():
    assert "No answer" in Page(scwrap.vote([""])).text


def test_a_huge_result_makes_a_small_page():
    result = scwrap.vote([f"{'word ' * 2_000}{i}" for i in range(500)], answer=lambda t: t[-3:])
    assert len(result._repr_html_()) < 250_000
    assert "459 more" in Page(result).text
