"""Fits the weights of the words around a call to made.txt and shown.txt. Build again afterwards.

Another version of Python has other docs, and so gives slightly other weights. These come from 3.11.

uv run --with scikit-learn python tests/text/wording/fit.py
"""

import argparse
import inspect
import pydoc_data.topics
import random
import re
import typing
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from llm_hygiene._native import _terms_around

HERE = Path(__file__).parent
WEIGHTS = HERE.parents[2] / "rust/core/src/cues/weights.tsv"
THE_CALL = "█"
# The log-odds from which a call stays text. Real calls far outnumber shown ones, most of all at a turn's end.
THRESHOLD_AT_END = 4.0
THRESHOLD_BEFORE_PROSE = 3.5
# A weight is in tenths. Smaller ones would double the table, and decide next to nothing.
LEAST_WEIGHT = 3
ORDINARY_CALLS = 6000


class Call(NamedTuple):
    before: str
    after: str
    is_shown: bool


def labelled_calls(name: str) -> list[Call]:
    """Calls in a row are one. After a shown call the engine goes on showing, so later ones teach nothing."""
    calls, is_shown = [], name == "shown"
    for turn in (HERE / f"{name}.txt").read_text("utf-8").splitlines():
        prose = re.split(r"CALL(?:\s*CALL)*", turn.replace("⏎", "\n"))
        calls += [Call(*around, is_shown) for around in pairwise(prose[:2] if is_shown else prose)]
    return calls


def ordinary_calls() -> list[Call]:
    """Calls after any line of Python's docs and source, so that words about other things weigh nothing."""
    text = "\n".join(
        [*pydoc_data.topics.topics.values(), *map(inspect.getsource, (argparse, inspect, typing))]
    )
    ends = [found.start() for found in re.finditer(r"(?<=\S)\n", text)]
    ends = [end for end in ends if not re.search(r"(?i)example|like|e\.g", text[end - 64 : end])]
    rng, calls = random.Random(0), []
    for count in range(ORDINARY_CALLS):
        end, start = rng.choice(ends), rng.choice(ends)
        before = f"{text[end - 100 : end]}\n\n" if count % 8 else ""
        calls.append(Call(before, "" if count % 4 else text[start : start + rng.randint(20, 200)], False))
    return calls


def features(call: Call) -> list[tuple[tuple[int, ...], str]]:
    """Each term with the sides that a weight is for: its own, and both, so that one teaches the other."""
    terms = _terms_around(call.before, call.after)
    return [(sides, term) for side in (0, 1) for term in set(terms[side]) for sides in ((side,), (0, 1))]


def main() -> None:
    labelled, ordinary = labelled_calls("made") + labelled_calls("shown"), ordinary_calls()
    calls, counter = labelled + ordinary, CountVectorizer(analyzer=features, min_df=2)
    model = LogisticRegression(C=10, solver="liblinear", random_state=0).fit(
        counter.fit_transform(calls),
        [call.is_shown for call in calls],
        [1.0] * len(labelled) + [0.5] * len(ordinary),
    )
    weights: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for (sides, term), column in counter.vocabulary_.items():
        for side in sides:
            weights[term][side] += model.coef_[0][column]
    # Every lead-in and every sequel has this term.
    weights[THE_CALL][0] += model.intercept_[0] - THRESHOLD_AT_END
    weights[THE_CALL][1] += THRESHOLD_AT_END - THRESHOLD_BEFORE_PROSE
    rows = [
        (term, round(10 * lead_in), round(10 * sequel)) for term, (lead_in, sequel) in sorted(weights.items())
    ]
    kept = [row for row in rows if max(abs(row[1]), abs(row[2])) >= LEAST_WEIGHT]
    WEIGHTS.write_text("".join("{}\t{}\t{}\n".format(*row) for row in kept), "utf-8", newline="\n")
    print(f"{len(kept)} terms from {len(labelled)} labelled calls")


if __name__ == "__main__":
    main()
