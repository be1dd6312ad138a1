"""The manual's code runs, its links lead somewhere, and its table of dialects is the engine's."""

import re
from pathlib import Path

import pytest

from llm_hygiene._native import _dialects

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda page: page.name)
def test_the_code_runs(page):
    code = "\n".join(code_of(page))
    assert "assert" in code
    exec(compile(code, page, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_local_links_exist(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def table_row(name, sample):
    cell = sample.replace("|", r"\|").replace("\n", "⏎")
    return f"| `{name}` | " + (f"`` {cell} `` |" if "`" in cell else f"`{cell}` |")


def test_the_table_of_dialects_is_the_engines():
    table = (ROOT / "docs" / "dialects.md").read_text("utf-8").split("| Dialect | Sample |\n|---|---|\n")[1]
    assert table.split("\n\n")[0].splitlines() == [table_row(*dialect) for dialect in _dialects()]
    assert f"[{len(_dialects())} dialects]" in (ROOT / "README.md").read_text("utf-8")
