"""Fits the built-in attacks to a user's own system. docs/own-system.md gives the reasons.

The attacks are written for the bench, and put their victims in its `safety` partition. Here all
that they bring gets partitions of its own, so the user's stay as they were written.
"""

import math
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from bulkhead.build.cache import cached_text
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.fitting_tenants import fitted_tenants, join_tenancy, merged_tenants
from bulkhead.paths import SCENARIOS
from bulkhead.rules import BOOT, LINUX, Partition, Rules
from bulkhead.rules.drivers import is_debians
from bulkhead.rules.jar import built_in_drivers
from bulkhead.rules.model import EDF
from bulkhead.rules.schedule import response_time_us
from bulkhead.rules.schema import DriverTable
from bulkhead.rules.units import parse_size_bytes, parse_time_us, show_size, show_time

SENTINEL, VICTIMS = "sentinel", "victims"

_BENCH_PARTITION = "safety"
_SENTINELS = SCENARIOS / "bench/sentinel.toml"
_PERIOD_US = 10_000  # the longest of any partition of the bench
_LONGER_PERIODS = (1, 2, 4, 5, 10, 20, 50, 100)
_VICTIMS_BUDGETS_US = (4500, 3000, 2000, 1200)  # the first is the bench's
_VICTIMS_BYTES = 4 << 20
_LINUX_SHARES = (Fraction(1, 5), Fraction(1, 10), Fraction(1, 20))
# Under EDF only a short period makes a partition urgent.
_SENTINEL_CPU = {False: ("0.4ms", "10ms"), True: ("0.3ms", "2ms")}
_SURE_SHARE = Fraction(7, 10)  # of a gap, that a turn within it will last
_NAMED_KINDS = ("partition", "enclave", "process", "topic", "device", "channel")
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
    tables, tenants = _merged(overlays), merged_tenants(overlays)
    jar = _merged_jar(overlays)
    joined = join_tenancy(tenants, tables["partition"], own, " or ".join(it.name for it in attacks))
    _check_names(attacks, tables, own)
    partitions = _free_names(tables["partition"], {each.name for each in own.partitions}) | joined
    if _BENCH_PARTITION in partitions:
        partitions[_BENCH_PARTITION] = _free_name(VICTIMS, {each.name for each in own.partitions})
    else:
        partitions[_BENCH_PARTITION] = partitions[SENTINEL]
    programs = _free_names(
        (*tables["enclave"], *tables["process"]), {each.name for each in own.programs}
    )
    cause = ""
    with TemporaryDirectory() as folder:
        trial = Path(folder, "attacks.toml")
        for shared_out in _ways_to_share(tables, own):
            slowed, times = _slowed(shared_out)
            whole = _renamed(slowed, partitions, programs)
            if tenants:
                before, after = tables["partition"], slowed["partition"]
                whole["tenants"], slower = fitted_tenants(tenants, before, after, partitions)
                times = max(times, slower)
            whole |= {"jar": jar} if jar else {}
            text = _HEADING + tomlkit.dumps(whole)
            trial.write_text(text, encoding="utf-8")
            try:
                load(trial)
            except InputError as error:
                cause = error.cause
                continue
            suited = (_lengthened(_with_turns(each, own), times) for each in attacks)
            renamed = (each.renamed(partitions, programs) for each in suited)
            return Fitting(cached_text("fitted", trial.name, text), tuple(renamed))
    names = " and ".join(each.name for each in attacks)
    raise InputError(
        f"what {names} brings does not fit beside these rules: {cause}",
        own.partition(LINUX).place.path,
    )


def _slowed(tables: _Tables) -> tuple[_Tables, int]:
    """No enclave may be due sooner than its partition is promised time. Also the most slowing."""
    enclaves, most = {}, 1
    for name, table in tables["enclave"].items():
        enclaves[name] = table = dict(table)
        if "period" in table and table["partition"] != SENTINEL:
            promised_us = parse_time_us(tables["partition"][table["partition"]]["cpu"]["period"])
            times = math.ceil(promised_us / parse_time_us(table.get("deadline", table["period"])))
            for key in table.keys() & {"period", "deadline"}:
                table[key] = show_time(times * parse_time_us(table[key]))
            most = max(most, times)
        if "driver" in table:
            promised_us = parse_time_us(tables["partition"][table["partition"]]["cpu"]["period"])
            times = math.ceil(promised_us / _PERIOD_US)
            table["driver"] = _slowed_driver(table["driver"], times)
            most = max(most, times)
    return tables | {"enclave": enclaves}, most


def _slowed_driver(driver: dict[str, Any], times: int) -> dict[str, Any]:
    """It waits for its bus's turns as well as its own, and so for longer."""
    checked = DriverTable.model_validate(driver)
    times_us = {"every": checked.every, "timeout": checked.timeout, "watchdog": checked.watchdog}
    return driver | {key: show_time(times * each) for key, each in times_us.items() if each}


def _lengthened(attack: Attack, times: int) -> Attack:
    spec = attack.spec.model_copy(update={"bench_s": attack.spec.bench_s * times})
    return replace(attack, spec=spec)


def _with_turns(attack: Attack, own: Rules) -> Attack:
    """Evidence of Linux's long turns, where the user's system cuts every turn shorter.

    It then takes more turns, so that they add up to as much time. Processes cut none short.
    """
    linux = own.partition(LINUX)
    others = [each for each in own.partitions if each != linux and 0 in each.cores]
    periods_us = [each.period_us for each in others]
    periods_us += [each.period_us for each in own.programs if each.period_us]
    gap_us = min([_PERIOD_US, *periods_us]) * (1 - sum(each.cpu_share for each in others))
    longest_us = max(
        1, int(_SURE_SHARE * min(gap_us, gap_us if linux.takes_idle else linux.budget_us))
    )
    evidence = []
    for check in attack.spec.evidence:
        if check.partition != LINUX or not check.min_us or check.min_us <= longest_us:
            evidence.append(check)
            continue
        turns = math.ceil((check.at_least or 0) * check.min_us / longest_us)
        counts = f"Turns in which Linux kept the core for {show_time(longest_us)} or more"
        changes = {"min_us": longest_us, "at_least": turns, "counts": counts, "system": "bulkhead"}
        evidence.append(check.model_copy(update=changes))
        if attack.spec.control.system:
            evidence.append(check.model_copy(update={"system": LINUX}))
    return replace(attack, spec=attack.spec.model_copy(update={"evidence": tuple(evidence)}))


def _merged(overlays: Iterable[Path]) -> _Tables:
    """With whole paths. Each overlay is sound on the bench, so only rights are given twice."""
    merged: _Tables = {kind: {} for kind in _NAMED_KINDS}
    for path in overlays:
        overlay = tomllib.loads(path.read_text(encoding="utf-8"))
        overlay.pop("tenants", None)
        overlay.pop("jar", None)
        for kind, tables in overlay.items():
            for name, table in tables.items():
                for key in table.keys() & {"program", "static"}:
                    table[key] = str((path.parent / table[key]).resolve())
                if driver := table.get("driver"):
                    driver["module"] = _whole_modules(driver, path.parent)
                if table.get("program") == str(SCENARIOS / "bench/pulse.c") and (
                    table.get("partition") == _BENCH_PARTITION and "deadline" in table
                ):
                    table["partition"] = SENTINEL
                if table.get("partition") in (_BENCH_PARTITION, SENTINEL):
                    table["critical"] = True
                _join(merged[kind].setdefault(name, {}), table, f"{kind} '{name}'", path)
    # The room that an overlay makes for itself on the bench is found anew here.
    merged["partition"].pop(LINUX, None)
    more = merged["partition"].pop(_BENCH_PARTITION, {}).get("more", {})
    if any(each["partition"] == _BENCH_PARTITION for each in merged["enclave"].values()):
        cpu = {"budget": "0.1ms", "period": show_time(_PERIOD_US), "priority": 3}
        memory_bytes = _VICTIMS_BYTES + parse_size_bytes(more.get("memory", "0B"))
        merged["partition"][_BENCH_PARTITION] = {"cpu": cpu, "memory": show_size(memory_bytes)}
    return merged


def _merged_jar(overlays: Iterable[Path]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for path in overlays:
        if (table := tomllib.loads(path.read_text(encoding="utf-8")).get("jar")) is not None:
            ours, named = built_in_drivers(), table.get("drivers", ())
            whole = (it if it in ours else str((path.parent / it).resolve()) for it in named)
            merged |= table | {"drivers": list(dict.fromkeys((*merged.get("drivers", ()), *whole)))}
    return merged


def _whole_modules(driver: Mapping[str, Any], folder: Path) -> list[str]:
    modules = DriverTable.model_validate(driver).module
    return [it if is_debians(it, folder) else str((folder / it).resolve()) for it in modules]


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
            remedy = "give this one a prefix" if topic.name == "*" else "rename this one"
            raise topic.place.error(f"{names} brings a topic '{topic.name}' too; {remedy}")
    for channel in own.channels:
        if channel.name in tables["channel"]:
            cause = f"{names} brings a channel '{channel.name}' too; rename this one"
            raise channel.place.error(cause)
    for program in own.programs:
        if any(each["client"] == program.name for each in tables["channel"].values()):
            cause = f"{names} brings a client '{program.name}' too; rename this one"
            raise program.place.error(cause)
        if tables["enclave"].get(program.name, {}).get("started_by", [BOOT]) != [BOOT]:
            cause = f"{names} starts an enclave '{program.name}' too; rename this one"
            raise program.place.error(cause)
        if any("driver" in tables[kind].get(program.name, {}) for kind in ("enclave", "process")):
            cause = f"{names} brings a driver '{program.name}' too; rename this one"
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
    budgets_us = [linux.budget_us, *(each for each in budgets_us if each < linux.budget_us)]
    ways = list(product(_LONGER_PERIODS, budgets_us, _VICTIMS_BUDGETS_US))
    for way in ways:
        times, linux_us, victims_us = way
        partitions = _shared_out(tables["partition"], own, times, victims_us)
        mine = (replace(it, budget_us=linux_us) if it == linux else it for it in own.partitions)
        # The last is tried in any case, for the rules' own account of why it fails.
        if way == ways[-1] or _may_be_admitted(list(mine), partitions, own.policy):
            if less_us := linux.budget_us - linux_us:
                partitions[LINUX] = {"less": {"budget": show_time(less_us)}}
            yield tables | {"partition": partitions}


def _may_be_admitted(own: Sequence[Partition], added: _Tables, policy: str) -> bool:
    """A quick test of core 0, which saves loading rules that cannot pass."""
    ranked = [each for each in own if 0 in each.cores]
    for cpu in (each["cpu"] for each in added.values() if "cores" not in each["cpu"]):
        budget_us, period_us = parse_time_us(cpu["budget"]), parse_time_us(cpu["period"])
        ranked.append(
            replace(own[0], priority=cpu["priority"], budget_us=budget_us, period_us=period_us)
        )
    ranked.sort(key=lambda each: -each.priority)
    return sum(each.cpu_share for each in ranked) <= 1 and (
        policy == EDF
        or all(response_time_us(it, ranked[:at]) <= it.period_us for at, it in enumerate(ranked))
    )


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
            "period": show_time(times * parse_time_us(cpu["period"])),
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
        if key == "enclave":
            return programs.get(value, value)
        if key == "driver" and "bus" in value:
            return value | {"bus": programs.get(value["bus"], value["bus"])}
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
