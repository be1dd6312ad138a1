"""What `scan` counts, in bounded memory, and how it is shown."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field

from llm_hygiene import Turn

MOST_MODELS = 1_000
LONGEST_MODEL = 200
OTHER_MODELS = "(other)"
UNNAMED_MODEL = "(unknown)"
#: How many places are kept of each finding.
MOST_PLACES = 5
MOST_BAD_LINES = 100
COMMONEST_SHOWN = 5
COLUMNS = ("turns", "answer", "rescued", "mended", "dead")
GROUPS = {"dialects": "dialect", "repairs": "repair", "faults": "fault", "removed": "removed"}


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{printable(self.file)}:{self.line}"


@dataclass
class Finding:
    count: int = 0
    first: list[Place] = field(default_factory=list)


class ModelTally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._findings: dict[str, dict[str, Finding]] = {group: defaultdict(Finding) for group in GROUPS}

    def add(self, turn: Turn, place: Place) -> None:
        self.counts.update(("turns", turn.outcome))
        if turn.outcome == "rescued" and turn.repairs:
            self.counts["mended"] += 1
        found: dict[str, Iterable[str | None]] = {
            "dialects": [turn.dialect],
            "repairs": turn.repairs,
            "faults": [turn.dead_reason],
            "removed": [kind for kind, _ in turn.removed if kind != "call"],
        }
        for group, names in found.items():
            for name in filter(None, dict.fromkeys(names)):
                finding = self._findings[group][name]
                finding.count += 1
                if len(finding.first) < MOST_PLACES and place not in finding.first:
                    finding.first.append(place)

    def commonest(self, group: str) -> list[tuple[str, Finding]]:
        return sorted(self._findings[group].items(), key=lambda item: -item[1].count)

    def as_json(self) -> dict[str, object]:
        groups = {group: {name: asdict(found) for name, found in self.commonest(group)} for group in GROUPS}
        return {**{column: self.counts[column] for column in COLUMNS}, **groups}


@dataclass
class Tally:
    models: dict[str, ModelTally] = field(default_factory=lambda: defaultdict(ModelTally))
    lines: int = 0
    bad_lines: int = 0
    first_bad_lines: list[tuple[Place, str]] = field(default_factory=list)
    #: Responses that hold an error instead of a turn.
    errors: int = 0
    #: Responses of which nothing says what tools the model had.
    without_tools: int = 0

    def add(self, turn: Turn, place: Place) -> None:
        model = (turn.model or UNNAMED_MODEL)[:LONGEST_MODEL]
        has_room = model in self.models or len(self.models) < MOST_MODELS
        self.models[model if has_room else OTHER_MODELS].add(turn, place)

    def add_bad_line(self, place: Place, reason: str) -> None:
        self.bad_lines += 1
        if self.bad_lines <= MOST_BAD_LINES:
            self.first_bad_lines.append((place, reason))

    def as_json(self) -> dict[str, object]:
        return {
            "models": {model: tally.as_json() for model, tally in self._busiest_first()},
            "lines": self.lines,
            "errors": self.errors,
            "without_tools": self.without_tools,
            "bad_lines": self.bad_lines,
            "first_bad_lines": [asdict(place) | {"reason": reason} for place, reason in self.first_bad_lines],
        }

    def as_text(self) -> str:
        models = [(printable(model), tally) for model, tally in self._busiest_first()]
        rows = [[model, *(f"{tally.counts[column]:,}" for column in COLUMNS)] for model, tally in models]
        sections = [
            _table([["model", *COLUMNS], *rows], numbers=range(1, 1 + len(COLUMNS))) if rows else "No turns."
        ]
        for model, tally in models:
            if findings := list(_finding_rows(tally)):
                sections.append(f"{model}\n{_table(findings, numbers=range(3, 4))}")
        sections.append("\n".join(self._notes()))
        return "\n\n".join(filter(None, sections))

    def _busiest_first(self) -> list[tuple[str, ModelTally]]:
        return sorted(self.models.items(), key=lambda item: -item[1].counts["turns"])

    def _notes(self) -> Iterator[str]:
        if self.bad_lines:
            yield f"Bad lines: {self.bad_lines:,} of {self.lines:,}."
        if self.errors:
            yield f"Responses with an error and no turn: {self.errors:,}."
        if self.without_tools:
            yield (
                f"Responses without their request: {self.without_tools:,}. Any tool that they name was taken "
                "as declared; --tools also finds unknown tools and wrong types."
            )


def printable(text: str) -> str:
    """Keeps a log's control characters away from the terminal."""
    return text if text.isprintable() else repr(text)


def _finding_rows(tally: ModelTally) -> Iterator[list[str]]:
    for group, label in GROUPS.items():
        for name, found in tally.commonest(group)[:COMMONEST_SHOWN]:
            yield ["", label, name, f"{found.count:,}", _places(found)]


def _places(found: Finding) -> str:
    """As in `a.jsonl:3, 7, b.jsonl:1, ...`."""
    shown = [
        str(place.line if before is not None and before.file == place.file else place)
        for before, place in zip([None, *found.first], found.first, strict=False)
    ]
    return ", ".join(shown + ["..."] * (found.count > len(shown)))


def _table(rows: list[list[str]], numbers: range) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(widths[at]) if at in numbers else cell.ljust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )
