"""Table 2.1 and figure A.1's registers, which come from the sources and from no run."""

import re
from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from bulkhead.build.size import lines_by_level
from bulkhead.build.switched import moved_by_the_monitor
from bulkhead.errors import RigError
from bulkhead.experiments.experiment import commit
from bulkhead.papers.exhibits import evaluation
from bulkhead.papers.pieces import NOTHING, Note, Piece, Shown, whole
from bulkhead.papers.shelf import Shelf
from bulkhead.paths import DATASETS
from bulkhead.results.published import published
from bulkhead.rules import QEMU, RPI4
from bulkhead.stored import read_stored

_LEVELS = ("EL3", "S-EL1", "S-EL0")
_MARKS = {"yes": "✓", "no": NOTHING, "forwarded": "→"}


class _Count(BaseModel):
    system: str
    method: str
    lines: dict[str, int]


def _sources() -> str:
    return f"Bulkhead: the sources at commit {commit() or 'unknown'}, and no run."


def _lacking(error: RigError) -> Note:
    return Note(f"Bulkhead's side takes the cross compiler, which failed: {error}", is_warning=True)


def _counted(system: str, origin: str, lines: Mapping[str, int]) -> list[str]:
    total = sum(lines.values()) if len(lines) == len(_LEVELS) else None
    counts = (*map(lines.get, _LEVELS), total, lines["EL3"] + lines["S-EL1"])
    return [system, origin, *map(whole, counts)]


def _printed(system: str) -> list[str]:
    rows = published("partee").select(source="Table 2.1", variant=system)
    privileged = [row for row in rows if row.case in ("EL3", "S-EL1")]
    bound = "".join(f"{row.qualifier} " for row in privileged if row.qualifier)
    both = bound + whole(sum(row.number for row in privileged))
    printed = (row.printed.removesuffix(" SLOC") for row in rows)
    return [f"{system}, Pi 4B", "published", *printed, both]


def sizes(_: Shelf) -> Iterator[Piece]:
    theirs = read_stored(DATASETS / "optee/code-size.json", _Count, 1)
    table = [["System", "Count", *_LEVELS, "Total", "EL3 and S-EL1"]]
    try:
        for name, platform in (("Pi 4B", RPI4), ("QEMU", QEMU)):
            table.append(_counted(f"Bulkhead, {name}", "ours", lines_by_level(platform=platform)))
    except RigError as error:
        yield _lacking(error)
    table.append(_counted(f"{theirs.system}, QEMU", "ours", theirs.lines))
    table += [_printed("PARTEE"), _printed("OP-TEE")]
    caption = (
        "Bulkhead's are the lines of the compiled files and their headers that are neither blank"
        " nor comments. Its EL3 is the files that run only there. The last column is our sum."
        " Our row for OP-TEE leaves out its headers."
    )
    origins = [_sources(), f"{theirs.system}: typed into datasets/optee, from {theirs.method}."]
    yield Shown("Lines of source", caption, "lines", table=table, origins=origins, words=2)


def registers(_: Shelf) -> Iterator[Piece]:
    try:
        moved = moved_by_the_monitor()
    except RigError as error:
        yield _lacking(error)
        return
    theirs = evaluation().registers
    moments = [f"{way} on {moment}" for moment in ("entry", "return") for way in ("saves", "loads")]
    table = [["Register", *(f"PARTEE {each}" for each in moments), "Ours saves", "Ours loads"]]
    for name, moves in theirs.items():
        ours = ("yes" if name in each else "no" for each in (moved.saved, moved.loaded))
        table.append([name, *(_MARKS[each] for each in (*moves, *ours))])
    others = sorted(
        name for name in (moved.saved & moved.loaded) - theirs.keys() if re.search("_el[01]$", name)
    )
    caption = (
        "An arrow is a value forwarded from EL3's own register. Our columns are read from the"
        " monitor's machine code, and say whether any of its paths moves the register. Like"
        " PARTEE's, our kernel swaps the floating-point registers only once an enclave uses them."
        f" Our monitor also swaps {', '.join(others)}."
        " The paper lists only those that it optimised."
    )
    yield Shown("The registers", caption, "", table=table, origins=[_sources()])
