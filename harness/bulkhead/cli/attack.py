"""`bulkhead attack`: lists the attacks, runs one beside its control, or hunts for the worst."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from bulkhead.cli import attack_all, attack_optee, common, showing
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack, attack_names, find_attack
from bulkhead.experiments.hunt import Trial, describe, hunt, survey
from bulkhead.experiments.pair import PairResult, run_pairs
from bulkhead.experiments.timing import LATENESS_LIMIT_INSTRUCTIONS
from bulkhead.results.run import Verdict


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "attack",
        help="list the attacks, run one, or hunt for the worst",
        epilog="Example: bulkhead attack run cpu-hog --rules rules.toml",
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    listing = actions.add_parser(
        "list",
        help="list the attacks and their parameters",
        epilog="Example: bulkhead attack list --json",
    )
    common.add_json(listing)
    listing.set_defaults(run=_list)

    running = actions.add_parser(
        "run",
        help="run an attack on its control and on the defended system, and both without it",
        epilog="Example: bulkhead attack run malicious-elf --set largest_mib=32",
    )
    running.add_argument(
        "name", metavar="NAME", help="a built-in attack, a folder, or `all` for the general ones"
    )
    common.add_as_written(running)
    common.add_settings(running)
    running.add_argument("--sweep", metavar="KEY=A,B,C", help="one result for each value")
    running.add_argument("--flight", action="store_true", help="during a flight, not on the bench")
    running.add_argument(
        "--sensors", action="store_true", help="in a flight with the barometer, as `fly` has it"
    )
    running.add_argument(
        "--guards", action="store_true", help="in a flight with Linux's guards, as `fly` has them"
    )
    running.add_argument("--mission", type=Path, metavar="FILE", help="default: the demo's")
    common.add_world_options(running)
    running.add_argument(
        "--system",
        choices=["bulkhead", "optee"],
        default="bulkhead",
        help="optee makes the attack on real OP-TEE, or with no images shows the recorded result",
    )
    common.add_optee(running)
    running.add_argument(
        "--record",
        type=Path,
        metavar="DIR",
        help="keep OP-TEE's result, as in datasets/optee/attacks",
    )
    common.add_experiment_options(running)
    running.set_defaults(run=_run)

    hunting = actions.add_parser(
        "hunt",
        help="search the attacks for the latest start of the critical program on the bench",
        epilog="Example: bulkhead attack hunt --trials 8 --attack page-hog --attack topic-flood",
    )
    hunting.add_argument("--trials", type=int, default=40, metavar="N", help="default: 40")
    hunting.add_argument(
        "--attack", action="append", default=[], metavar="NAME", help="default: every one"
    )
    hunting.add_argument(
        "--limit",
        type=int,
        default=LATENESS_LIMIT_INSTRUCTIONS,
        metavar="INSTRUCTIONS",
        help="more lateness than this fails; default: %(default)s",
    )
    common.add_as_written(hunting)
    common.add_experiment_options(hunting)
    hunting.set_defaults(run=_hunt)


def _list(args: argparse.Namespace) -> int:
    attacks = [find_attack(name) for name in attack_names()]
    if args.json:
        shown = {"title", "adversary", "source", "needs", "parameters", "control"}
        listed = [
            {"name": each.name, "known_limits": each.known_limits}
            | {"optee": attack_optee.listed(each)}
            | each.spec.model_dump(include=shown)
            for each in attacks
        ]
        showing.print_json({"attacks": listed})
        return 0
    for attack in attacks:
        notes = ", in flight" * attack.spec.needs.flight
        notes += ", a known limit" * bool(attack.known_limits)
        print(f"{attack.name} ({attack.spec.adversary}{notes}): {attack.spec.title}")
        _print_parameters(attack, "  ")
        if attack.spec.optee:
            print(f"  {attack_optee.heading(attack)}")
            _print_parameters(attack.on_optee(), "    ")
    return 0


def _print_parameters(attack: Attack, indent: str) -> None:
    for key, each in attack.spec.parameters.items():
        print(f"{indent}{key}={each.default} ({each.min} to {each.max}): {each.help}")


def _run(args: argparse.Namespace) -> int:
    if args.name == attack_all.NAME:
        return attack_all.run(args)
    attack = find_attack(args.name)
    if args.system == "optee":
        attack = attack.on_optee()
    elif args.optee or args.record:
        raise InputError("--optee and --record go with --system optee")
    attack = attack.with_values(dict(map(common.key_and_value, args.set)))
    args.clock = args.clock or attack.spec.needs.clock
    variants = [attack]
    if args.sweep:
        key, values = common.key_and_value(args.sweep)
        variants = [attack.with_values({key: value}) for value in values.split(",")]
    if args.system == "optee":
        return attack_optee.run(args, variants)
    flying = attack.spec.needs.flight or args.flight or args.mission or args.world or args.fence
    added = {"sensors": args.sensors, "guards": args.guards}
    flight = common.flight_from(args, args.mission) if flying or any(added.values()) else None
    chosen = [
        common.experiment_from(args, flight=flight, attacks=(each,), **added) for each in variants
    ]
    is_exact = chosen[0].clock == "lockstep" and (args.cores or 1) == 1
    judges_deadlines = is_exact or chosen[0].target.traits.jitter_ms is not None
    if not (judges_deadlines or flight or attack.spec.property):
        raise InputError(
            f"on the bench {attack.name} is judged by deadlines, which need lockstep on one core,"
            " or a board"
        )
    with showing.watching(args.influx) as watcher:
        results = run_pairs(chosen, watcher)
    summaries = [result.summary() for result in results]
    if args.json:
        showing.print_json({"sweep": summaries} if args.sweep else summaries[0])
    else:
        for result in results:
            showing.print_pair(result)
    return exit_status(results)


def exit_status(results: Iterable[PairResult]) -> int:
    """A known limit is as expected."""
    return max(
        0 if each.outcome == "known-limit" else common.EXIT_STATUS[each.outcome] for each in results
    )


def _hunt(args: argparse.Namespace) -> int:
    if args.trials < 1 or args.limit < 0:
        raise InputError("--trials must be 1 or more, and --limit 0 or more")
    attacks = [find_attack(name) for name in sorted(set(args.attack or attack_names()))]
    ground = survey(common.experiment_from(args), attacks)

    def say(line: str) -> None:
        print(line, file=sys.stderr if args.json else sys.stdout, flush=True)

    def show(trial: Trial) -> None:
        notes = ", lacks evidence" * trial.lacks_evidence
        notes += f", {trial.deadline_misses:,} MISSED" * bool(trial.deadline_misses)
        notes += ", STARVED" * trial.starved
        say(f"{trial.lateness_instructions:9,}  {describe(trial.case)}{notes}")

    unasked = set() if args.attack else {name for name in ground.left_out if " + " in name}
    for name, reason in ground.left_out.items():
        if name not in unasked:
            say(f"Left out: {name}: {reason}")
    if unasked:
        say(f"Left out: {len(unasked)} pairs that clash; name two with --attack to see why")
    with showing.watching(args.influx) as watcher:
        result = hunt(ground, args.trials, watcher, show)
    late, misses = result.worst.lateness_instructions, sum(t.deadline_misses for t in result.trials)
    starved = sum(each.starved for each in result.trials)
    outcome: Verdict = "breached" if late > args.limit or result.worst.failed else "held"
    if args.json:
        showing.print_json(
            {"outcome": outcome, "limit_instructions": args.limit} | result.summary()
        )
    else:
        print(
            f"{outcome}: In {len(result.trials)} trials the worst start was {late:,} instructions"
            f" late, where {args.limit:,} are allowed. Deadlines missed: {misses:,}."
            f" Trials in which a partition went short of its budget: {starved}.\n"
            f"Worst: {describe(result.worst.case)}\nRun: {result.run.folder}"
        )
    return common.EXIT_STATUS[outcome]
