"""Results as Markdown, as JSON and in docs/."""

import json
import os
import platform
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import cpuinfo

import chart
from measure import Row

ROOT = Path(__file__).parent.parent
LATEST = ROOT / ".benchmarks" / "latest.json"
PAGE = ROOT / "docs" / "benchmarks.md"
RESULTS_ON_PAGE = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)

Results = dict[str, list[Row]]


def markdown(results: Results, baseline: Results) -> str:
    before = {_key(row): row for rows in baseline.values() for row in rows}
    targets = [row for rows in results.values() for row in rows if row.target]
    parts = [f"{_machine()}. Targets met: {sum(not row.missed for row in targets)} of {len(targets)}."]
    for section, rows in results.items():
        parts += [f"### {section}", _table([_cells(row, before.get(_key(row))) for row in rows])]
    return "\n\n".join(parts) + "\n"


def save(results: Results, path: Path) -> list[Path]:
    sections = {name: [{**asdict(row), "ratio": row.ratio} for row in rows] for name, rows in results.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"machine": _machine(), "sections": sections}, indent=1), encoding="utf-8")
    return [path, *_draw(results, path.with_suffix(".svg"))]


def load(path: Path) -> Results:
    sections = json.loads(path.read_bytes())["sections"]
    return {
        name: [Row(**{key: value for key, value in row.items() if key != "ratio"}) for row in rows]
        for name, rows in sections.items()
    }


def publish(results: Results) -> list[Path]:
    page = RESULTS_ON_PAGE.sub(lambda _: f"\n{markdown(results, {})}\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    return [PAGE, *_draw(results, PAGE.with_name("speed.svg"))]


def _draw(results: Results, path: Path) -> list[Path]:
    panels = chart.panels([row for rows in results.values() for row in rows])
    if not panels:
        return []
    chart.draw(panels, path)
    return [path]


def _key(row: Row) -> tuple[str, str | None]:
    return row.work, row.peer_name


def _machine() -> str:
    return (
        f"llm_hygiene {version('llm-hygiene-rs')}, {platform.python_implementation()} "
        f"{platform.python_version()}, {platform.system()}, {os.cpu_count()} cores of "
        f"{cpuinfo.get_cpu_info()['brand_raw']}"
    )


def _cells(row: Row, before: Row | None) -> dict[str, str]:
    base, per = row.unit.split("/")
    cells = {"Work": row.work, "Per": per, "Ours": _figure(row.ours, base)}
    cells["Change"] = f"{row.ours / before.ours - 1:+.0%}" if before else ""
    cells["p50 / p99 / worst"] = " / ".join(_figure(span, base) for span in row.p50_p99_worst or ())
    cells["Against"] = row.peer_name or ""
    cells["Theirs"] = _figure(row.peer, base) if row.peer else ""
    cells["Ratio"] = f"{_digits(row.ratio)}x" if row.ratio else ""
    cells["Target"] = f"{_digits(row.target)}x {'**missed**' if row.missed else 'met'}" if row.target else ""
    return cells


def _table(rows: list[dict[str, str]]) -> str:
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0]}
    used = [name for name in widths if any(row[name] for row in rows)]
    lines = [{name: name for name in used}, {name: "-" * widths[name] for name in used}, *rows]
    return "\n".join(
        "| " + " | ".join(line[name].ljust(widths[name]) for name in used) + " |" for line in lines
    )


def _figure(value: float, base: str) -> str:
    if base == "ns":
        for name, nanoseconds in (("ms", 1e6), ("µs", 1e3)):
            if value >= nanoseconds:
                return f"{_digits(value / nanoseconds)} {name}"
    return f"{_digits(value)} {base}"


def _digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"
