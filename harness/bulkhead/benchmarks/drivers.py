"""Linux's drivers in an enclave against the same files in Linux's kernel, in a boot for each side:
a sample, a redirected call, and a read of a field."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bulkhead.benchmarks.drivers_judge import judge_drivers
from bulkhead.benchmarks.drivers_rows import (
    CALL,
    FOLDER,
    NATIVE,
    READ_SETUPS,
    READINGS,
    SAMPLINGS,
    SETTLE_S,
    Reading,
    Setup,
    rules_text,
)
from bulkhead.benchmarks.drivers_table import drivers_table
from bulkhead.benchmarks.group import Group, Request, check_counted
from bulkhead.benchmarks.measure import Measurement, measure
from bulkhead.build.cache import cached_text
from bulkhead.build.system import Extras
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.run import Run

_NAME = "drivers"
_SCRIPT = "etc/bulkhead/samples"
_LIMIT_S = 90.0
# Which samples the rig's turns, and Linux's own ticks and chores, fall into depends on the boot.
_CHANCE = {
    "sample-mma8452": (0, 1_000),
    "redirected-call/native": (0, 1_000),
    "sample-mma8452/native": (0, 5_000),
    "sample-mag3110/native": (0, 40_000),
    "sample-isl29018/native": (4_000, 60_000),
    "sample-mpl3115/native": (25_000, 80_000),
    **{each.name + side: (0, 3_000) for each in READINGS for side in ("", NATIVE)},
}


def _check(request: Request) -> None:
    check_counted(request)
    if request.setting.linux:
        raise InputError(f"{request.names[0]} runs Debian's modules, and so takes no --linux")


def _read_command(row: Reading, is_native: bool) -> str:
    parent = "/sys/bus/i2c/devices/i2c-bulkhead-" if is_native else "/sys/class/bulkhead-twin/"
    file = f"{parent}{row.driver}/iio:device*/{row.field}"
    return f"read-field {READINGS.index(row)} {file} {row.line}"


def _run_side(
    request: Request,
    watcher: Watcher,
    setups: Sequence[Setup],
    names: Sequence[str],
    commands: Sequence[str],
    is_native: bool,
) -> Run:
    rules_file = cached_text("benchmark-rules", "rules.toml", rules_text(setups, is_native))
    experiment = replace(Measurement(**vars(request.setting)), rules=rules_file, group=_NAME)
    extras = Extras(
        linux_programs=[FOLDER / "read-field.c"],
        linux_files={_SCRIPT: "".join(f"{each}\n" for each in commands).encode()},
    )
    built = experiment.built(extras)
    asked = tuple(name + NATIVE * is_native for name in names)
    return measure(built, [f"sh /{_SCRIPT}"], _LIMIT_S, judge_drivers, watcher, benchmarks=asked)


def _runs(request: Request, watcher: Watcher) -> Iterator[Run]:
    for row in (each for each in (*SAMPLINGS, CALL) if each.name in request.names):
        for is_native in (False, True):
            wait = [f"sleep {row.length_s:.0f}"]
            yield _run_side(request, watcher, [row.setup], [row.name], wait, is_native)
    readings = [each for each in READINGS if each.name in request.names]
    for is_native in (False, True) if readings else ():
        commands = [f"sleep {SETTLE_S:.0f}", *(_read_command(it, is_native) for it in readings)]
        names = [each.name for each in readings]
        yield _run_side(request, watcher, READ_SETUPS, names, commands, is_native)


GROUP = Group(
    _NAME,
    (*(each.name for each in SAMPLINGS), CALL.name, *(each.name for each in READINGS)),
    lambda request, watcher: list(_runs(request, watcher)),
    judge_drivers,
    drivers_table,
    _check,
    firmware_only=tuple(each.name for each in SAMPLINGS),
    chance=_CHANCE,
)
