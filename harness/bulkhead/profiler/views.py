"""A profile summed by program, function or line, and as the files that a run keeps."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bulkhead.profiler.profile import Profile
from bulkhead.results.run import Run

Row = dict[str, Any]

# Each gives the columns that the rows of one sum share, beside the program.
VIEWS: dict[str, Callable[[Row], dict[str, str]]] = {
    "program": lambda row: {},
    "function": lambda row: {"function": row["function"]},
    "inlined": lambda row: {"function": _innermost(row)},
    "line": lambda row: {"function": _innermost(row), "line": row["line"]},
    "stack": lambda row: {"function": " > ".join(_frames(row))},
}


def _frames(row: Row) -> list[str]:
    return [row["function"], *row["inlined"]]


def _innermost(row: Row) -> str:
    return _frames(row)[-1]


def summed(profile: Profile, view: str) -> list[Row]:
    """The dearest first."""
    sums: dict[tuple[tuple[str, str], ...], float] = defaultdict(float)
    for row in profile.table.to_pylist():
        sums[(("program", row["program"]), *VIEWS[view](row).items())] += row["instructions"]
    ranked = sorted(sums.items(), key=lambda item: -item[1])
    return [dict(key) | {"instructions": round(total, 3)} for key, total in ranked]


def folded(profile: Profile) -> str:
    """As flame graphs read it, in whole numbers: the sum over the samples that were counted."""
    sums: dict[str, float] = defaultdict(float)
    for row in profile.table.to_pylist():
        sums[";".join((row["program"], *_frames(row)))] += row["instructions"]
    samples = profile.facts.get("counted", 1)
    return "".join(f"{stack} {round(total * samples)}\n" for stack, total in sorted(sums.items()))


def save(run: Run, profile: Profile) -> tuple[Path, Path]:
    """Returns the table's path and the folded stacks'."""
    which = profile.facts.get("of", "median")
    name = re.sub(r"[^\w.-]", "-", f"profile-{profile.name}") + f"-{which}" * (which != "median")
    run.save_table(name, profile.table)
    run.save_file(f"{name}.folded", folded(profile).encode())
    return run.table_path(name), run.folder / f"{name}.folded"
