"""Fits the built-in attacks to a user's own system. docs/own-system.md gives the reasons.

The attacks are written for the bench, and put their victims in its `safety` partition. Here all
that they bring gets partitions of its own, so the user's stay as they were written.
"""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from bulkhead.build.cache import cached_text
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.paths import SCENARIOS
from bulkhead.rules import BOOT, LINUX, Rules
from bulkhead.rules.model import EDF
from bulkhead.rules.units import parse_time_us, show_time

SENTINEL, VICTIMS = "sentinel", "victims"

_BENCH_PARTITION = "safety"
_SENTINELS = SCENARIOS / "bench/sentinel.toml"
_PERIOD_US = 10_000  # of every partition of the bench
_LONGER_PERIODS = (1, 2, 4, 5, 10, 20, 50, 100)
_VICTIMS_BUDGETS_US = (4500, 3000, 2000)  # the first is the bench's
_LINUX_SHARES = (Fraction(1, 5), Fraction(1, 10), Fraction(1, 20))
# Under EDF only a short period makes a partition urgent.
_SENTINEL_CPU = {False: ("0.4ms", "10ms"), True: ("0.3ms", "2ms")}
_HEADING = "# What the attacks bring, as it was fitted to the rules.\n\n"

_Tables = dict[str, dict[str, Any]]
Load = Callable[..., Rules]  # the user's rules, with further overlays


@dataclass(frozen=True)
class Fitting:
    overlay: Path  # in the place of the attacks' own
    attacks: tuple[Attack, ...]  # which watch what it holds, under the names that it has there


def fit(attacks: Sequence[Attack], load: Load) -> Fitting:
    own = load()
    overlays = dict.fromkeys((_SENTINELS, *(path for each in attacks for path in each.overlays)))
    tables = _merged(overlays)
    _check_names(attacks, tables, own)
    partitions = _free_names(tables["partition"], {each.name for each in own.partitions})
    if _BENCH_PARTITION in partitions:
        partitions[_BENCH_PARTITION] = _free_name(VICTIMS, {each.name for each in own.partitions})
    else:
        partitions[_BENCH_PARTITION] = partitions[SENTINEL]
    programs = _free_names(
        (*tables["enclave"], *tables["process"]), {each.name for each in own.programs}
    )
    cause = ""
    for shared_out in _ways_to_share(tables, own):
        text = _HEADING + tomlkit.dumps(_renamed(shared_out, partitions, programs))
        overlay = cached_text("fitted", "attacks.toml", text)
        try:
            load(overlay)
        except InputError as error:
            cause = error.cause
            continue
        return Fitting(overlay, tuple(each.renamed(partitions, programs) for each in attacks))
    names = " and ".join(each.name for each in attacks)
    raise InputError(
        f"what {names} brings does not fit beside these rules: {cause}",
        own.partition(LINUX).place.path,
    )


def _merged(overlays: Iterable[Path]) -> _Tables:
    """With whole paths. Each overlay is sound on the bench, so only rights are given twice."""
    merged: _Tables = {kind: {} for kind in ("partition", "enclave", "process", "topic", "device")}
    for path in overlays:
        for kind, tables in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for name, table in tables.items():
                for key in table.keys() & {"program", "static"}:
                    table[key] = str((path.parent / table[key]).resolve())
                if table.get("program") == str(SCENARIOS / "bench/pulse.c") and (
                    table.get("partition") == _BENCH_PARTITION and "deadline" in table
                ):
                    table["partition"] = SENTINEL
                if table.get("partition") in (_BENCH_PARTITION, SENTINEL):
                    table["critical"] = True
                _join(merged[kind].setdefault(name, {}), table, f"{kind} '{name}'", path)
    if any(each["partition"] == _BENCH_PARTITION for each in merged["enclave"].values()):
        cpu = {"budget": "0.1ms", "period": show_time(_PERIOD_US), "priority": 3}
        merged["partition"][_BENCH_PARTITION] = {"cpu": cpu, "memory": "4MiB"}
    return merged


def _join(table: dict[str, Any], more: Mapping[str, Any], what: str, path: Path) -> None:
    for key, value in more.items():
        if key not in table:
            table[key] = value
        elif key == "subscribe":
            table[key] = table[key] + value
        elif key in ("publish", "send"):
            table[key] = table[key] | value
        elif key != "most_open" or not isinstance(value, dict):
            raise InputError(f"two of the attacks bring a {what}", path)
        else:
            had = table[key]
            rights = (*table.get("publish", ()), *table.get("subscribe", ()))
            table[key] = (had if isinstance(had, dict) else dict.fromkeys(rights, had)) | value


def _check_names(attacks: Sequence[Attack], tables: _Tables, own: Rules) -> None:
    """These are in the attacks' code, and so cannot give way."""
    names = " or ".join(each.name for each in attacks)
    for topic in own.topics:
        if topic.name in tables["topic"]:
            raise topic.place.error(f"{names} brings a topic '{topic.name}' too; rename this one")
    for program in own.programs:
        if tables["enclave"].get(program.name, {}).get("started_by", [BOOT]) != [BOOT]:
            cause = f"{names} starts an enclave '{program.name}' too; rename this one"
            raise program.place.error(cause)
    platform = own.platform
    for line in (
        each for table in tables["partition"].values() for each in table.get("devices", ())
    ):
        device = platform.devices[platform.lines.index(line)]
        if owner := next((each for each in own.partitions if device in each.devices), None):
            cause = f"{names} needs the line '{line}' for itself, and '{owner.name}' has that"
            raise owner.place.at("devices").error(cause)


def _free_name(name: str, taken: set[str]) -> str:
    choices = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in choices if each not in taken)


def _free_names(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    wanted = [each for each in names if each != LINUX]
    return {each: _free_name(each, taken | set(wanted) - {each}) for each in wanted}


def _ways_to_share(tables: _Tables, own: Rules) -> Iterator[_Tables]:
    """Best first. Linux is the adversary and has the idle time, so its budget gives way too."""
    linux = own.partition(LINUX)
    budgets_us = [round(share * linux.period_us) for share in _LINUX_SHARES]
    for times in _LONGER_PERIODS:
        for linux_us in (linux.budget_us, *(it for it in budgets_us if it < linux.budget_us)):
            for victims_us in _VICTIMS_BUDGETS_US:
                partitions = _shared_out(tables["partition"], own, times, victims_us)
                if less_us := linux.budget_us - linux_us:
                    partitions[LINUX] = {"less": {"budget": show_time(less_us)}}
                yield tables | {"partition": partitions}


def _shared_out(partitions: _Tables, own: Rules, times: int, victims_us: int) -> _Tables:
    """The sentinel ranks above all of the user's partitions, and the rest below them."""
    budget, period = _SENTINEL_CPU[own.policy == EDF]
    cpu = {"budget": budget, "period": period, "priority": own.partitions[0].priority + 1}
    shared = {SENTINEL: partitions[SENTINEL] | {"cpu": cpu}}
    ranked = sorted(
        partitions.keys() - {SENTINEL}, key=lambda it: -partitions[it]["cpu"]["priority"]
    )
    for below, name in enumerate(ranked, 1):
        cpu = partitions[name]["cpu"]
        budget_us = victims_us if name == _BENCH_PARTITION else parse_time_us(cpu["budget"])
        cpu = cpu | {
            "budget": show_time(times * budget_us),
            "period": show_time(times * _PERIOD_US),
            "priority": own.partitions[-1].priority - below,
        }
        shared[name] = partitions[name] | {"cpu": cpu}
    return shared


def _renamed(
    tables: _Tables, partitions: Mapping[str, str], programs: Mapping[str, str]
) -> _Tables:
    def within(key: str, value: Any) -> Any:
        if key == "partition":
            return partitions.get(value, value)
        if key in ("subscribe", "started_by"):
            return [partitions.get(each, each) for each in value]
        if key in ("publish", "send", "most_open") and isinstance(value, dict):
            return {partitions.get(name, name): each for name, each in value.items()}
        return value

    names = {"partition": partitions, "enclave": programs, "process": programs}
    return {
        kind: {
            names.get(kind, {}).get(name, name): {key: within(key, it) for key, it in table.items()}
            for name, table in of_kind.items()
        }
        for kind, of_kind in tables.items()
        if of_kind
    }


def with_foreign_devices(attack: Attack, rules: Rules) -> Attack:
    """So that its `$devices` are those of these rules."""
    platform, linux = rules.platform, rules.devices_of(LINUX)
    serial = platform.devices[: len(platform.serial_lines)]
    return replace(attack, devices=tuple(each for each in serial if each not in linux))
