"""The manual's examples and tables hold, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from llm_hygiene import Hygiene
from llm_hygiene._native import _dialects

ROOT = Path(__file__).parent.parent
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}
DIALECTS = PAGES["docs/dialects.md"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(text, language):
    return [code for name, code in FENCE.findall(text) if name == language]


@pytest.fixture
def environment(monkeypatch):
    """Points the OpenAI SDK at a server on loopback whose model writes its calls as text."""
    monkeypatch.syspath_prepend(ROOT / "tests" / "reach")
    with import_module("leaking_server").serve() as server:
        sdk = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "test"}
        yield import_module("offline").environment() | sdk


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if blocks(text, "python")])
def test_the_code_runs_and_prints_what_its_comments_say(page, environment):
    code = "\n".join(blocks(PAGES[page], "python"))
    printed = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert printed or "assert" in code
    done = subprocess.run(
        [sys.executable, "-"], input=code, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == printed


@pytest.mark.parametrize(
    "session", blocks(PAGES["docs/commands.md"], "console"), ids=["clean", "scan", "cache-diff"]
)
def test_a_command_prints_what_is_shown(session):
    command, _, shown = session.removeprefix("$ ").partition("\n")
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run(
        command, shell=True, cwd=ROOT, env=os.environ | path, capture_output=True, text=True
    )
    assert done.stdout.startswith(shown.removesuffix("...\n")) if "\n...\n" in shown else done.stdout == shown


def anchors(text):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)$", FENCE.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target.read_text("utf-8")))


@pytest.mark.parametrize("page", PAGES)
def test_local_links_and_their_anchors_exist(page):
    prose = re.sub(r"(`+).+?\1", "", FENCE.sub("", PAGES[page]))
    assert [link for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"]({page}) |" not in PAGES["README.md"]] == ["README.md"]


def as_raw_value(cell):
    key, value = cell.split("=")
    return f"<tool_call>save<arg_key>{key}</arg_key><arg_value>{value}</arg_value></tool_call>"


# By a table's first heading: the text that an input stands for, and how a result shows the call.
TABLES = {
    "The name": ('<tool_call>{{"name": "{}", "arguments": {{}}}}</tool_call>'.format, "`{0.name}`"),
    "The arguments of `save`": (
        '<tool_call>{{"name": "save", "arguments": {}}}</tool_call>'.format,
        "`{0.arguments}`",
    ),
    "The key and its value": (as_raw_value, "`{0.arguments}`"),
    "The text": (str, "`{0.name} {0.arguments}`"),
}
ROWS = [
    (heading, *row.removeprefix("| ").split(" | ")[:2])
    for heading, rows in re.findall(
        r"^\| (.*) \| Result \| Why \|\n.*\n((?:\|.*\n)+)", DIALECTS, re.MULTILINE
    )
    for row in rows.splitlines()
]


def test_no_table_of_results_is_passed_over():
    assert {heading for heading, _, _ in ROWS} == TABLES.keys()


@pytest.mark.parametrize(("heading", "cell", "result"), ROWS)
def test_a_call_is_read_as_its_row_says(heading, cell, result):
    write, shown = TABLES[heading]
    text = write(cell.strip("`").replace("⏎", "\n").replace("\\|", "|"))
    turn = Hygiene(["ping", *map(json.loads, blocks(DIALECTS, "json"))]).clean(text)
    if result == "text":
        assert (turn.outcome, turn.text) == ("answer", text)
    elif result == "dead":
        assert turn.outcome == "dead"
    else:
        assert [shown.format(call) for call in turn.calls] == [result]


def table_row(name, sample):
    cell = sample.replace("|", r"\|").replace("\n", "⏎")
    return f"| `{name}` | " + (f"`` {cell} `` |" if "`" in cell else f"`{cell}` |")


def test_the_table_of_dialects_is_the_engines():
    table = DIALECTS.split("| Dialect | Sample |\n|---|---|\n")[1]
    assert table.split("\n\n")[0].splitlines() == [table_row(*dialect) for dialect in _dialects()]
    assert f"[{len(_dialects())} dialects]" in PAGES["README.md"]
