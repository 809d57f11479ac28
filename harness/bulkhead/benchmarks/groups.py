"""Every group of benchmarks, in the order in which they run."""

from collections.abc import Iterable

from bulkhead.benchmarks import (
    channel,
    compute,
    drivers,
    fan_out,
    io,
    jar,
    kernel,
    lateness,
    messages,
    rig,
    slowdown,
    start,
    static,
    tenants,
)
from bulkhead.benchmarks.group import Group
from bulkhead.errors import InputError
from bulkhead.results.run import RunRecord
from bulkhead.tomlfile import suggest

GROUPS = (
    kernel.GROUP,
    start.GROUP,
    messages.GROUP,
    fan_out.GROUP,
    lateness.GROUP,
    tenants.GROUP,
    channel.GROUP,
    compute.GROUP,
    static.COREUTILS,
    static.UNIXBENCH,
    slowdown.GROUP,
    drivers.GROUP,
    jar.GROUP,
    io.GROUP,
    rig.GROUP,
)


def _of(groups: Iterable[Group]) -> tuple[str, ...]:
    return tuple(name for group in groups for name in group.benchmarks)


# Each name that stands for several benchmarks.
SETS = {
    "all": _of(GROUPS),
    "guarded": _of(group for group in GROUPS if group.clock is None),
    **{
        name: members
        for group in GROUPS
        for name, members in {group.name: group.benchmarks, **group.parts}.items()
    },
}


def chosen(names: Iterable[str]) -> list[tuple[Group, tuple[str, ...]]]:
    """The groups that these names touch, each with its benchmarks among them."""
    wanted = {each for name in names for each in SETS.get(name, (name,))}
    if unknown := sorted(wanted - set(SETS["all"])):
        hint = suggest(unknown[0], [*SETS, *SETS["all"]])
        raise InputError(f"no benchmark is called {unknown[0]!r}{hint}")
    found = ((group, tuple(filter(wanted.__contains__, group.benchmarks))) for group in GROUPS)
    return [(group, own) for group, own in found if own]


def group_of(record: RunRecord) -> Group:
    """A run that names no group is the kernel's, or has the rounds of the I/O group."""
    name = record.group or ("io" if record.rounds else "kernel")
    if found := next((group for group in GROUPS if group.name == name), None):
        return found
    raise InputError(f"this version of Bulkhead has no group of benchmarks called {name!r}")
