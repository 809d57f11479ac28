"""Runs benchmarks one after another in one boot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bulkhead.benchmarks.judge import FOLDER, Benchmark, constants, judge_benchmarks
from bulkhead.build.system import Extras
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher, record_run, together
from bulkhead.experiments.experiment import Built, Experiment, prepare
from bulkhead.results.run import Run
from bulkhead.rig.guest import SHELL, Guest

_BOOT_LIMIT_S = 60.0
_LIMIT_EACH_S = 90.0
_OVER = "benchmarks over"


@dataclass(frozen=True)
class Measurement(Experiment):
    group: str = ""

    @property
    def label(self) -> str:
        return "-".join(filter(None, ("benchmark", self.group, self.clock)))

    def built(self, extras: Extras) -> Built:
        rules = self.written_rules()
        system = self.build_system(rules, replace(extras, patches=self.all_patches))
        return Built(self, rules, rules, system, None)


def _command(benchmark: Benchmark) -> str:
    if benchmark.timed_in != "linux-kernel":
        return f"benchmark {benchmark.number}"
    return (
        f"insmod /lib/modules/monitor-calls.ko psci={int(benchmark.name == 'psci')}"
        f" samples={constants()['SAMPLES']} sample_tag={benchmark.tag('SAMPLE')}"
        f" wrong_tag={benchmark.tag('WRONG')}; rmmod monitor_calls"
    )


class _Director:
    """Gives Linux one line, and ends the run when that is over or overdue."""

    attack_s: float | None = None

    def __init__(self, commands: Sequence[str], limit_s: float) -> None:
        self._line = "; ".join([*commands, f"echo {_OVER}\n"])
        self._limit_s = limit_s
        self._heard = b""

    def turn(self, guest: Guest, wires: dict[str, bytes], from_world: dict[str, bytes]) -> bool:
        guest.check_boot(_BOOT_LIMIT_S)
        if guest.ready_s is None:
            return True
        guest.send(SHELL, self._line.encode())
        self._line = ""
        self._heard = self._heard[-len(_OVER) :] + wires.get(SHELL, b"")
        return _OVER.encode() not in self._heard and guest.now_s < guest.ready_s + self._limit_s


def measure(
    built: Built,
    commands: Sequence[str],
    limit_s: float,
    judge: Callable[[Run], Run],
    watcher: Watcher | None,
    **asked: object,
) -> Run:
    """Boots the system, and has Linux run the commands. `asked` goes into the run's record."""
    prepared = prepare(built)
    if isinstance(built.experiment, Measurement):
        asked = {"group": built.experiment.group} | asked
    prepared = replace(prepared, run=prepared.run.saved(kind="benchmark", **asked))
    watching, director = watcher or Watcher(), _Director(commands, limit_s)
    [run] = together([lambda: record_run(prepared, watching, director)], watching)
    run = judge(run)
    watching.on_judged(run)
    return run


def stamped(setting: Experiment, rules: Path, group: str = "") -> Measurement:
    """For programs that time themselves with stamp.h, which on a board reads the core's cycles."""
    cycles = (FOLDER / "cycles.patch",) if setting.target.traits.wiring else ()
    experiment = replace(Measurement(**vars(setting)), rules=rules, group=group)
    return replace(experiment, patches=(*cycles, *setting.patches))


def run_benchmarks(
    benchmarks: Sequence[Benchmark], setting: Experiment, watcher: Watcher | None = None
) -> Run:
    """`setting` gives the runs' folder, the clock, the seed, and any other Linux or patches."""
    experiment = stamped(setting, setting.rules or FOLDER / "rules.toml")
    rules = experiment.written_rules()
    if experiment.clock == "lockstep" and rules.cores > 1:
        raise InputError("instructions are counted on one core; use --clock realtime for more")
    if not {"stopwatch", "echo", "linux-echo"} <= {each.name for each in rules.programs}:
        cause = f"these rules lack the benchmarks' enclaves; start from {FOLDER / 'rules.toml'}"
        raise InputError(cause, experiment.rules_file, 1)
    extras = Extras(
        linux_programs=[FOLDER / "benchmark.c"],
        linux_modules=[FOLDER / "monitor-calls"],
    )
    return measure(
        experiment.built(extras),
        list(map(_command, benchmarks)),
        _LIMIT_EACH_S * len(benchmarks),
        judge_benchmarks,
        watcher,
        benchmarks=tuple(each.name for each in benchmarks),
    )
