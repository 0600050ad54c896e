"""The examples in the docs and docstrings run."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import gbald

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other pages' examples need users' files, real data or minutes of training.
SELF_CONTAINED = ["README.md", "python.md", "large-pools.md", "strategies.md", "integrations.md"]
CORE = [
    gbald.__name__,
    "gbald._select",
    "gbald.strategies",
    *(module.name for module in pkgutil.iter_modules(gbald.kernels.__path__, "gbald.kernels.")),
]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.name in SELF_CONTAINED], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    for extra in ("dask", "skactiveml"):
        pytest.importorskip(extra)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {"__name__": __name__})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_docstring_examples():
    results = [doctest.testmod(importlib.import_module(name)) for name in CORE]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0
