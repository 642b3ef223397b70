"""Every Python example in the README and the docs runs, and every link leads somewhere."""

import ast
import inspect
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from scripted import KEY, Provider, Say

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
async def test_the_examples_run(page, serve, monkeypatch, tmp_path):
    """A page's examples run in order, with a scripted server standing in for every model."""
    url = serve(Provider([Say("63 - 27 = 36.\nFinal answer: 36", logprob=-0.2)]))
    monkeypatch.setattr("scwrap._local.serve", lambda _: SimpleNamespace(url=url, api_key=KEY))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "notebooks", "notebooks")
    names = {"__name__": "example"}
    for example in examples(page):
        code = compile(example, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.isawaitable(outcome := eval(code, names)):
            await outcome
    for client in [value for value in names.values() if hasattr(value, "is_closed")]:
        if not inspect.isclass(client) and inspect.isawaitable(closing := client.close()):
            await closing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
