"""What an attack.toml can ask of a run's records. docs/attacks.md has the format."""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from bulkhead.experiments.frames import pattern_fault
from bulkhead.results.trace import CALLS, EVENTS, STATUSES
from bulkhead.tomlfile import Key, TomlFile, suggest


class Match(BaseModel):
    """Picks records of the trace, lines of a console, log or wire, or frames for the autopilot."""

    model_config = ConfigDict(frozen=True)

    event: str | None = None
    console: str | None = None  # a regular expression
    log: str | None = None  # likewise, for the lines that programs log
    mavlink: Annotated[tuple[dict[str, str | float], ...], Field(min_length=1)] | None = None
    wire: str | None = None
    line: str | None = None  # a regular expression, for all of a line on that wire
    partition: str | None = None
    program: str | None = None
    topic: str | None = None
    call: str | None = None
    status: str | None = None
    status_not: str | None = None
    min_bytes: int | None = None
    min_us: int | None = None  # the length of a `run`
    tag: int | None = None  # of a `note`
    value: Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | None = None  # likewise
    outside_linux: bool = False  # a `lend` of pages that are not all in Linux's RAM


class Check(Match):
    """Bounds the number of matches, after the attack's onset or before it."""

    metric: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
    counts: str  # in words
    when: Literal["after", "before"] = "after"
    within_s: Annotated[float, Field(gt=0)] = math.inf  # of the onset
    at_least: int | None = None
    at_most: int | None = None
    net_pages: bool = False  # weighs how far a partition's `quota` level ends from the onset's
    silent_ms: Annotated[StrictInt, Field(gt=0)] | None = None  # counts periods with no match
    system: Literal["bulkhead", "linux"] | None = None  # it applies to this one alone
    mode: Literal[1, 2] | None = None  # likewise


class Evidence(Check):
    defended_only: bool = False  # it is the defence that leaves it, so a control is not asked


class Property(Check):
    known_limit: bool = False  # nothing defends it once the control's rules are in force


def validate_match(file: TomlFile[Any], match: Match, *place: Key) -> None:
    """A misspelt word would match nothing, and so pass every `at_most`."""
    sources = match.event, match.console, match.log, match.mavlink, match.wire
    if sum(each is not None for each in sources) != 1:
        cause = "name either an event or a console or log pattern or mavlink frames or a wire"
        raise file.error(cause, *place)
    if (match.wire is None) != (match.line is None):
        raise file.error("a wire and a line go together", *place)
    if match.value is not None and match.event != "note":
        raise file.error("value needs the note event", *place)
    if match.outside_linux and match.event != "lend":
        raise file.error("outside_linux needs the lend event", *place)
    for fault in filter(None, map(pattern_fault, match.mavlink or ())):
        raise file.error(fault, *place, "mavlink")
    known = {
        "event": EVENTS.values(),
        "call": CALLS.values(),
        "status": STATUSES.values(),
        "status_not": STATUSES.values(),
    }
    for key, names in known.items():
        if (word := getattr(match, key)) is not None and word not in names:
            raise file.error(f"unknown {key} {word!r}{suggest(word, names)}", *place, key)
    for key in ("console", "log", "line"):
        try:
            re.compile(getattr(match, key) or "")
        except re.error as error:
            raise file.error(f"not a regular expression: {error}", *place, key) from None


def validate_check(file: TomlFile[Any], check: Check, *place: Key) -> None:
    validate_match(file, check, *place)
    if not check.at_least and check.at_most is None:
        raise file.error("without at_least or at_most a check cannot fail", *place)
    if check.net_pages and not (check.event == "quota" and check.partition):
        raise file.error("net_pages needs the quota event and a partition", *place)
    if check.silent_ms and (check.net_pages or check.when == "before"):
        raise file.error("silent_ms counts periods after the onset, and nothing else", *place)
