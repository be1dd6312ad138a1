"""The README's chart: the cost of one delta, beside each peer's."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from measure import Row

TITLES = {
    "`Stream.feed`: english, 100KB": "English prose",
    "`Stream.feed`: kimi call, 10KB": "A tool call with 10 KB of code",
    "`Stream.feed`: hermes call, 10KB": "A tool call with 10 KB of code",
}
OURS = "llm_hygiene"
PEERS = ("vLLM Rust", "SGLang", "transformers")

Panels = dict[str, dict[str, float]]


def panels(rows: list[Row]) -> Panels:
    """Nanoseconds by title and parser. We run once beside each peer, and the slowest of those is drawn."""
    found: Panels = {}
    for row in rows:
        if row.work in TITLES and row.peer_name in PEERS and row.peer:
            bars = found.setdefault(TITLES[row.work], {OURS: 0})
            bars[OURS] = max(bars[OURS], row.ours)
            bars[row.peer_name] = row.peer
    return found


def draw(panels: Panels, path: Path) -> None:
    # A fixed salt and no date, so that the same figures give the same file.
    with rc_context({"svg.hashsalt": OURS, "font.size": 10}):
        figure = Figure(figsize=(9, 2.3), layout="constrained")
        figure.supxlabel("Nanoseconds per streamed token, called from Python (lower is better)", fontsize=10)
        for axes, (title, costs) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            names = sorted(costs, key=costs.__getitem__, reverse=True)
            colours = ["#d9480f" if name == OURS else "#adb5bd" for name in names]
            bars = axes.barh(names, [costs[name] for name in names], color=colours, height=0.65)
            axes.bar_label(bars, fmt="{:,.0f}", padding=4)
            axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
            axes.margins(x=0.18)
            axes.tick_params(length=0, labelbottom=False)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None})
