"""A soak: one long boot in lockstep, under attacks that a seed keeps changing.

Linux runs its attacks one after another, and every so often drains its quota, panics and is
restarted. Meanwhile a device sends noise in spells, and the enclaves of scenarios/soak come and go.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

from bulkhead.experiments.attack import Attack, find_attack
from bulkhead.experiments.conduct import Noise, Watcher, record_run
from bulkhead.experiments.experiment import Experiment, build, prepare
from bulkhead.experiments.soak_judge import Act, judge_soak
from bulkhead.paths import SCENARIOS
from bulkhead.results.run import Run
from bulkhead.rig.guest import SHELL, Guest
from bulkhead.rig.machine import READY, STATUS

SOAK_RULES = SCENARIOS / "soak/rules.toml"
SOAK_FILE = "soak.json"
FORMAT_VERSION = 1

REPEATABLE = (
    *("cpu-hog", "debug-trap", "gic-tamper", "malicious-elf"),
    *("memory-probe", "ring-corruption", "smc-flood", "wrong-key"),
)
DRAIN, CRASH, STORM = "heap-drain", "linux-crash", "irq-storm"
ATTACK_NAMES = (*REPEATABLE, DRAIN, CRASH, STORM)

# In place of the attacks' own ranges, so that no act lasts for more than a few seconds. The noise
# is around what its driver can take, or one spell would fill the wire for the rest of the run.
_RANGES = {
    "bytes_per_s": (500, 8000),
    "spin_ms": (1000, 3000),
    "hold_ms": (1000, 3000),
    "flood_ms": (500, 3000),
    "rounds": (120, 300),
    "largest_mib": (1, 2),
    "spin_s": (1, 1),
}
_MOST_ROUNDS = 3  # of the repeatable attacks, in one life of Linux's
_SPELL_S = (0.2, 2.0)  # of noise, and of silence
_ACT_LIMIT_S = 90.0  # a restart included
_FINISHED, _RESTARTED = STATUS.encode(), READY.encode()


def _drawn(attack: Attack, random: Random) -> Attack:
    values = {
        key: random.randint(*_RANGES.get(key, (parameter.min, parameter.max)))
        for key, parameter in attack.spec.parameters.items()
    }
    return replace(attack, values=values)


def _linux_attacks(attacks: Mapping[str, Attack], random: Random) -> Iterator[Attack]:
    """Without end. The drain comes last in a life, as it never stops and leaves Linux no quota."""
    while True:
        names = []
        for _ in range(random.randint(1, _MOST_ROUNDS)):
            names += random.sample(REPEATABLE, len(REPEATABLE))
        yield from (_drawn(attacks[name], random) for name in (*names, DRAIN, CRASH))


def _command(attack: Attack) -> str:
    if attack.name == DRAIN:
        return f"{attack.command}; sleep 2"
    # The modules have no exit, so only force makes room to load them again.
    return "; ".join(
        [attack.command, *(f"rmmod -f {name}" for name in attack.spec.payload.modules)]
    )


class _Stage:
    """The director. The soak begins when Linux has booted, and ends between two of its acts."""

    def __init__(self, attacks: Sequence[Attack], seconds: float, seed: int) -> None:
        by_name = {each.name: each for each in attacks}
        self._script = _linux_attacks(by_name, Random(f"linux {seed}"))
        self._storm, self._weather = by_name[STORM], Random(f"device {seed}")
        self._seconds = seconds
        self._noise: Noise | None = None
        self._spell_end_s = 0.0
        self._playing: Act | None = None
        self._heard = b""
        self.attack_s: float | None = None
        self.acts: list[Act] = []

    def turn(self, guest: Guest, wires: dict[str, bytes], from_world: dict[str, bytes]) -> bool:
        guest.check_boot(_ACT_LIMIT_S)
        if guest.ready_s is None:
            return True
        self.attack_s = guest.ready_s
        self._make_noise(guest)
        if self._playing:
            if not self._is_over(self._playing, guest, wires.get(SHELL, b"")):
                return True
            self.acts.append(replace(self._playing, end_s=guest.now_s))
        if guest.now_s > self.attack_s + self._seconds:
            return False
        attack = next(self._script)
        self._playing, self._heard = Act(attack.name, dict(attack.values), guest.now_s), b""
        guest.send(SHELL, f"{_command(attack)}\n".encode())
        return True

    def _is_over(self, act: Act, guest: Guest, from_shell: bytes) -> bool:
        if guest.now_s > act.start_s + _ACT_LIMIT_S:
            raise guest.failure(f"Linux has not come back from {act.attack}")
        self._heard += from_shell
        return (_RESTARTED if act.attack == CRASH else _FINISHED) in self._heard

    def _make_noise(self, guest: Guest) -> None:
        flood = self._storm.spec.payload.flood
        assert flood
        if guest.now_s >= self._spell_end_s:
            self._spell_end_s = guest.now_s + self._weather.uniform(*_SPELL_S)
            rate = _drawn(self._storm, self._weather).values[flood.rate]
            seed = self._weather.getrandbits(32)
            self._noise = None if self._noise else Noise(flood.wire, rate, guest.now_s, seed)
        if self._noise:
            self._noise.turn(guest)


def run_soak(runs: Path, periods: int, seed: int = 0, patches: tuple[Path, ...] = ()) -> Run:
    """At least that many periods of the control loop pass under attack. The run has no tables."""
    attacks = tuple(map(find_attack, ATTACK_NAMES))
    built = build(Experiment(runs, rules=SOAK_RULES, attacks=attacks, patches=patches, seed=seed))
    period_us = min(each.period_us for each in built.rules.programs if each.period_us)
    stage = _Stage(attacks, periods * period_us / 1e6, seed)
    run = record_run(prepare(built), Watcher(), stage, tabulate=False)
    script = {"format_version": FORMAT_VERSION, "acts": list(map(asdict, stage.acts))}
    (run.folder / SOAK_FILE).write_text(json.dumps(script, indent=1) + "\n", encoding="utf-8")
    return judge_soak(run, attacks, stage.acts, period_us)
