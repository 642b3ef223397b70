"""The package's shape: its names, its layers, its import and its types."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import scwrap

ROOT = Path(__file__).parents[1]

# Lowest first. A module may import from its own row and the rows above it in this list.
LAYERS = [
    {"_sample", "_result", "_options", "_messages", "_display", "_digest", "_terminal"},
    {"_answers"},
    {"_voting"},
    {"_sampling"},
    {"_backends"},
    {"_local"},
    {"_wrap"},
    {"_datasets"},
    {"_api"},
    {"_evaluation"},
    {"_serve"},
    {"_cli", "__main__", "__init__"},
]
PURE = set().union(*LAYERS[:3])


def imports():
    """Each (part of the package, module that it imports)."""
    for path in (ROOT / "scwrap").rglob("*.py"):
        part = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield part, node.module
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name) for alias in node.names)


def test_the_public_names():
    assert set(scwrap.__all__) == {
        *("wrap", "unwrap", "result_of", "complete", "complete_many", "poll", "vote", "evaluate"),
        *("Adaptive", "Sample", "Ballot", "Result", "Entry", "Usage", "Report"),
        *("Backend", "BackendError", "OpenAIBackend", "AnthropicBackend", "LlamaCppBackend"),
        *("local_server", "complete_sync", "complete_table", "record"),
    }
    assert all(getattr(scwrap, name).__doc__ for name in scwrap.__all__)


def test_imports_point_down_the_layers():
    height = {part: row for row, parts in enumerate(LAYERS) for part in parts}
    ours = {(part, name.split(".")[1]) for part, name in imports() if name.startswith("scwrap.")}
    assert {(part, other) for part, other in ours if height[other] > height[part]} == set()
    assert ("_backends", "_voting") not in ours


def test_no_imports_go_in_a_circle():
    """Those for a type checker alone aside."""
    needs = {}
    for path in (ROOT / "scwrap").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        run = [x for x in ast.parse(path.read_text("utf-8")).body if not isinstance(x, ast.If)]
        nodes = [x for part in run for x in ast.walk(part) if isinstance(x, ast.ImportFrom)]
        needs[name] = {node.module for node in nodes}
    assert needs.keys() <= set(TopologicalSorter(needs).static_order())


def test_files_in_private_packages_have_no_underscore_of_their_own():
    assert [p.name for p in (ROOT / "scwrap").glob("_*/**/_*") if not p.name.startswith("__")] == []


def test_the_core_does_no_io():
    effects = {"asyncio", "httpx", "openai", "anthropic", "os", "socket", "subprocess", "signal"}
    assert [(p, name) for p, name in imports() if p in PURE and name.split(".")[0] in effects] == []


def test_no_public_name_loads_an_sdk_or_anything_else_heavy():
    heavy = {"openai", "anthropic", "httpx", "pydantic", "numpy", "matplotlib", "rich"}
    code = f"from scwrap import *; import sys; print(*{heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_a_type_checker_knows_the_answers_type():
    command = [sys.executable, "-m", "mypy", "tests/typed_usage.py"]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout
