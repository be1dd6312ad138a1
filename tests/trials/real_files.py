"""Runs text files that nobody here wrote through `Hygiene`, and lists those that it changes.

usage: real_files.py FOLDER...
"""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from llm_hygiene import Hygiene

SUFFIXES = {
    ".md",
    ".rst",
    ".txt",
    ".py",
    ".rs",
    ".json",
    ".yaml",
    ".xml",
    ".xsl",
    ".xslt",
    ".html",
    ".jsx",
    ".tsx",
}
NAMES = ["Bash", "Read", "Write", "get_weather", "run", "call", "title", "summary", "code", "search"]
KEYS = ["command", "path", "content", "query", "name", "text", "title", "code", "city", "p", "a", "span"]
TOOLS = [
    {"name": name, "parameters": {"properties": {key: {"type": "string"} for key in KEYS}}} for name in NAMES
]


def distinct_files(folders: list[str]) -> Iterator[tuple[Path, str]]:
    seen = set()
    for path in (path for folder in folders for path in Path(folder).rglob("*")):
        if path.suffix in SUFFIXES and path.is_file():
            data = path.read_bytes()
            if (digest := hashlib.sha1(data).digest()) not in seen:
                seen.add(digest)
                yield path, data.decode("utf-8", "replace")


def main() -> None:
    hygiene, files, characters = Hygiene(TOOLS), Counter[str](), 0
    for path, text in distinct_files(sys.argv[1:]):
        files[path.suffix] += 1
        characters += len(text)
        turn = hygiene.clean(text)
        if turn.text != text or turn.outcome != "answer":
            print(path, turn.outcome, [(kind, removed[:60]) for kind, removed in turn.removed[:2]])
    print(f"{files.total()} files, {characters} characters: {dict(files)}")


if __name__ == "__main__":
    main()
