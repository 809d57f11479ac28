"""The group `compute`: small workloads and the drone's functions, as enclave and as process."""

from collections.abc import Callable, Iterator, Sequence
from string import Template

from bulkhead.benchmarks.versus import versus_group
from bulkhead.benchmarks.versus_judge import FOLDER, SIDES, Row
from bulkhead.benchmarks.workloads import WORKLOADS, folded
from bulkhead.benchmarks.workloads_drone import DRONE_WORKLOADS
from bulkhead.build.system import Extras
from bulkhead.tomlfile import quoted

_CALL_THE_SYSTEM = ("allocate", "mission-topics", "scan-topics")


def _row(family: str, work: str, results: Callable[[int], Iterator[int]]) -> Row:
    name = f"{family}-{work}"
    return Row(
        name,
        "calls",
        "enclave-",  # the worker and its peer
        lambda seed: folded(seed, results(seed)),
        lambda side, seed: f"order {name} {side} {seed} {work}",
        is_pure=work not in _CALL_THE_SYSTEM,
    )


def _stage(rows: Sequence[Row]) -> tuple[str, Extras]:
    template = Template((FOLDER / "compute.template").read_text(encoding="utf-8"))
    names = (f"{side}-{role}" for side in SIDES for role in ("worker", "peer"))
    settings = {name: name.encode() for name in names}
    extras = Extras(settings=settings, linux_programs=[FOLDER / "order.c"])
    return template.substitute(worker=quoted(FOLDER / "worker")), extras


_ROWS = (
    *(_row("compute", *each) for each in WORKLOADS.items()),
    *(_row("drone", *each) for each in DRONE_WORKLOADS.items()),
)
GROUP = versus_group("compute", _ROWS, _stage, "A call")
