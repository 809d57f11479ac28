"""`bulkhead attack run --system optee`: on the user's images, or else the recorded result."""

import argparse
from collections.abc import Sequence
from typing import Any

from bulkhead.build.optee_images import VARIABLE, find_images, given_folder
from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.optee import check_setting
from bulkhead.experiments.optee_attack import Trial, record_trial, run_trial
from bulkhead.results.optee_attacks import OpteeAttack, Outcome, recorded

_EXIT_STATUS: dict[Outcome, int] = {
    "not-reproduced": 0,
    "breached": common.EXIT_STATUS["breached"],
    "error": common.EXIT_STATUS["error"],
}
_REMEDY = f"give your images with --optee DIR or {VARIABLE}"


def run(args: argparse.Namespace, variants: Sequence[Attack]) -> int:
    if args.flight or args.mission or args.world or args.fence or args.sensors or args.guards:
        raise InputError("the drone's programs do not run on OP-TEE, so its attacks have no flight")
    if args.record and args.sweep:
        raise InputError("--record keeps one result of an attack, so it takes no --sweep")
    setting = common.experiment_from(args)
    check_setting(setting)
    shown: list[tuple[OpteeAttack, Trial | None]]
    if given_folder(args.optee):
        shown = [(each.result, each) for each in _trials(args, variants, setting)]
    elif args.record or args.influx:
        raise InputError(f"--record and --influx need a run of OP-TEE: {_REMEDY}")
    else:
        shown = [(_recorded_as(each, setting.seed), None) for each in variants]
    if args.json:
        summaries = [_summary(*each) for each in shown]
        showing.print_json({"sweep": summaries} if args.sweep else summaries[0])
    else:
        for each in shown:
            _print(*each)
    return max(_EXIT_STATUS[result.outcome] for result, _ in shown)


def _trials(
    args: argparse.Namespace, variants: Sequence[Attack], setting: Experiment
) -> list[Trial]:
    images = find_images(args.optee)
    with showing.watching(args.influx) as watcher:
        trials = [run_trial(each, setting, images, watcher) for each in variants]
    if args.record and trials[0].result.outcome != "error":
        record_trial(trials[0], args.record)
    return trials


def _recorded_as(attack: Attack, seed: int) -> OpteeAttack:
    if not (result := recorded(attack.name)):
        raise InputError(f"{attack.name} has no recorded result: {_REMEDY}")
    if (result.attack.parameters, result.seed) != (attack.values, seed):
        setting = f"seed {result.seed}{_values(result)}"
        raise InputError(f"{attack.name} is recorded only with {setting}. For another, {_REMEDY}")
    return result


def _values(result: OpteeAttack) -> str:
    return "".join(f" {key}={value}" for key, value in result.attack.parameters.items())


def _origin(result: OpteeAttack, is_recorded: bool) -> str:
    when = f", recorded on {result.provenance.started:%Y-%m-%d}" * is_recorded
    return f"{result.provenance.system}{when}"


def _summary(result: OpteeAttack, trial: Trial | None) -> dict[str, Any]:
    kept = {"outcome", "sentence", "clauses", "metrics", "seed"}
    return {
        "attack": result.attack.name,
        "system": "optee",
        "parameters": result.attack.parameters,
        "difference": result.attack.difference,
        "recorded": trial is None,
        "versions": result.provenance.versions,
        "run": str(trial.attacked.folder) if trial else None,
        "baseline": str(trial.baseline.folder) if trial else None,
    } | result.model_dump(mode="json", include=kept)


def _print(result: OpteeAttack, trial: Trial | None) -> None:
    origin = _origin(result, trial is None)
    print(f"{result.attack.name}{_values(result)} ({origin}): {result.outcome}. {result.sentence}")
    print(f"  {result.attack.difference}")
    for clause in result.clauses:
        print(f"  {'ok' if clause.held else 'FAILED':6} {clause.sentence}")
    for load in result.series.loads:
        print(f"  {load.image:8} {load.bytes:11,} bytes {load.cost_s:7.3f} s  {load.status}")
    if trial:
        print(f"Run: {trial.attacked.folder}\nWith no attack: {trial.baseline.folder}")
    else:
        print(f"Nothing was run. To run it, {_REMEDY}.")


def listed(attack: Attack) -> dict[str, Any] | None:
    """For `attack list --json`."""
    if not attack.spec.optee:
        return None
    result = recorded(attack.name)
    return attack.spec.optee.model_dump(include={"difference", "parameters"}) | {
        "recorded": _summary(result, None) if result else None
    }


def heading(attack: Attack) -> str:
    """For `attack list`."""
    result = recorded(attack.name)
    return f"--system optee{f': {result.outcome} ({_origin(result, True)})' if result else ''}"
