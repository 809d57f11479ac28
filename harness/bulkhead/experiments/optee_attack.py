"""An attack on real OP-TEE. It has no control: the same victim runs with it, and without."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path

from bulkhead.build.files import write_together
from bulkhead.build.optee_images import OpteeImages
from bulkhead.build.optee_programs import Ta
from bulkhead.build.optee_system import Additions
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.experiment import Experiment, attack_record
from bulkhead.experiments.judge import Findings
from bulkhead.experiments.optee import run_on_optee
from bulkhead.experiments.optee_attack_judge import judge_account, outcome_of
from bulkhead.experiments.optee_console import Account
from bulkhead.paths import SCENARIOS
from bulkhead.results.optee import Provenance
from bulkhead.results.optee_attacks import RUN_FILE, OpteeAttack
from bulkhead.results.run import Run
from bulkhead.rig.guest import SHELL
from bulkhead.rig.recording import read_console

VICTIM = SCENARIOS / "victim/optee"

_UUID = "62756c6b-6865-4164-8000-00000000a00{}"  # as victim.h numbers them
_SHARED = "TA_FLAG_SINGLE_INSTANCE | TA_FLAG_MULTI_SESSION"
_LIMIT_S = 150  # of guest time
_HELD = "The victim got all that it asked for."


@dataclass(frozen=True)
class Trial:
    result: OpteeAttack
    attacked: Run
    baseline: Run


def run_trial(
    attack: Attack, setting: Experiment, images: OpteeImages, watcher: Watcher | None = None
) -> Trial:
    """`attack` is as `Attack.on_optee` gives it."""
    if images.options.get("CFG_WITH_STATS") != "y":
        raise InputError("the attacks read OP-TEE's statistics: build it with CFG_WITH_STATS=y")
    attacked, found = _run(attack, setting, images, watcher, baseline=False)
    baseline, found_without = _run(attack, setting, images, watcher, baseline=True)
    outcome, sentence = outcome_of(found, found_without)
    series = Account(shell_lines(attacked)).series()
    result = OpteeAttack(
        attack=attacked.record.attacks[0],
        outcome=outcome,
        sentence=sentence,
        clauses=tuple(found.clauses),
        metrics=found.metrics,
        seed=setting.seed,
        provenance=Provenance.of(attacked.record),
        series=series,
    )
    attacked.save_file(RUN_FILE, result.to_json().encode())
    if outcome == "error":
        attacked = attacked.saved(verdict="error", sentence=sentence)
    if watcher:
        watcher.on_judged(attacked)
        watcher.on_judged(baseline)
    return Trial(result, attacked, baseline)


def shell_lines(run: Run) -> list[str]:
    return [text for _, source, text in read_console(run.folder) if source == SHELL]


def record_trial(trial: Trial, folder: Path) -> None:
    """Keeps the result, and the two consoles from which it can be judged again."""
    name = trial.result.attack.name
    files = {
        f"{name}.json": trial.result.to_json(),
        f"{name}.txt": "\n".join([*shell_lines(trial.attacked), ""]),
        f"{name}.baseline.txt": "\n".join([*shell_lines(trial.baseline), ""]),
    }
    try:
        write_together({folder / file: text.encode() for file, text in files.items()})
    except InputError as error:
        cause = f"cannot record in {folder}: {error.cause}. The run is {trial.attacked.folder}"
        raise RigError(cause) from None


def _additions(attack: Attack) -> Additions:
    assert attack.spec.optee
    honest = VICTIM / "peer_ta.c"
    [peer] = attack.paths((attack.spec.optee.peer,)) or [honest]
    tas = (
        Ta(VICTIM / "victim_ta.c", _UUID.format(1)),
        Ta(peer, _UUID.format(2), _SHARED),
        Ta(honest, _UUID.format(3)),
        Ta(honest, _UUID.format(4)),
    )
    return Additions(tas, [VICTIM / "witness.c", *attack.paths(attack.spec.payload.programs)])


def _run(
    attack: Attack,
    setting: Experiment,
    images: OpteeImages,
    watcher: Watcher | None,
    baseline: bool,
) -> tuple[Run, Findings]:
    assert attack.spec.optee
    witness = f"witness {attack.spec.optee.victim} {ceil(attack.spec.bench_s)}"
    command = witness if baseline else f"{witness} {attack.command}"
    label = f"{attack.name}-optee{'-baseline' * baseline}"
    fields = {"kind": "bench", "attacks": (attack_record(attack),), "baseline": baseline}
    run = run_on_optee(
        setting, images, _additions(attack), [command], _LIMIT_S, label, watcher, **fields
    )
    findings = judge_account(attack, Account(shell_lines(run)), baseline)
    return findings.saved(run, _HELD), findings
