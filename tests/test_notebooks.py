"""The notebooks and the examples run, at a small size."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from conftest import TEST_MODEL
from nbclient import NotebookClient
from scripted import Provider

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@every_notebook
def test_a_notebook_is_committed_as_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert {output.output_type for output in outputs(notebook)} - {"stream"} == {"execute_result"}
    assert not re.search(r"/(home|Users|root|tmp)/", path.read_text(encoding="utf-8"))


@every_notebook
def test_a_notebook_runs(path, monkeypatch):
    monkeypatch.setenv("SCWRAP_MODEL", f"local:{TEST_MODEL}")
    monkeypatch.setenv("SCWRAP_N", "2")
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    shown = {kind for output in outputs(notebook) for kind in output.get("data", ())}
    assert "text/html" in shown


@pytest.mark.parametrize(
    ("script", "task", "reply"),
    [
        ("arithmetic.py", "arithmetic", "23 + 10 = 33. The answer is 33."),
        ("commonsense.py", "commonsense", "The answer is a fridge."),
        ("symbolic.py", "letters", "The answer is ehrs."),
        ("symbolic.py", "coins", "The answer is no."),
    ],
)
def test_an_example_marks_the_right_reply_right(script, task, reply, serve):
    serve(provider := Provider([reply]))
    command = [sys.executable, ROOT / "examples" / script, "--task", task, "--questions", "1"]
    printed = subprocess.check_output([*command, "--model", "openai:m"], text=True)
    assert printed.startswith("Accuracy 100.0%"), provider.bodies[0]["messages"][-1]
