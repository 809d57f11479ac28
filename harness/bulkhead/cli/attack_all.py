"""`bulkhead attack run all`: every general attack on one system, each beside its control."""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from typing import Any

from bulkhead.cli import common, showing
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.experiments.experiment import build
from bulkhead.experiments.pair import run_pairs

NAME = "all"

_NOT_RUN = "not-run"
_EXIT_STATUS = {str(verdict): status for verdict, status in common.EXIT_STATUS.items()}
_EXIT_STATUS |= {"known-limit": 0, _NOT_RUN: InputError.exit_status}


def run(args: argparse.Namespace) -> int:
    """An attack that cannot run, or fails to, is named, and does not hold up the rest."""
    flying = args.flight or args.mission or args.world or args.fence or args.sensors or args.guards
    if args.set or args.sweep or flying or args.system != "bulkhead" or args.optee or args.record:
        raise InputError(f"`{NAME}` makes each attack as its file has it, on Bulkhead's bench")
    bench = common.experiment_from(args)
    with showing.watching():
        build(bench)  # so that a fault of the system itself is said once
    attacks = [each for each in map(find_attack, attack_names()) if each.is_general]
    width = max(len(each.name) for each in attacks)
    results: list[dict[str, Any]] = []
    for attack in attacks:
        needs = attack.spec.needs
        chosen = replace(
            bench,
            attacks=(attack,),
            clock=args.clock or needs.clock or bench.clock,
            cores=args.cores or (needs.cores if needs.cores > 1 else None),
        )
        try:
            with showing.watching(args.influx) as watcher:
                [pair] = run_pairs([chosen], watcher)
            result = pair.summary()
        except InputError as error:
            result = {"attack": attack.name, "outcome": _NOT_RUN, "sentence": str(error)}
        except RigError as error:
            if error.is_interruption:
                raise
            result = {"attack": attack.name, "outcome": "error", "sentence": str(error)}
        results.append(result)
        why = f"  {result['sentence']}" if _EXIT_STATUS[result["outcome"]] else ""
        line = f"{attack.name:{width}}  {result['outcome']}{why}"
        print(line, file=sys.stderr if args.json else sys.stdout, flush=True)
    totals = Counter(each["outcome"] for each in results)
    if args.json:
        showing.print_json({"attacks": results, "outcomes": totals})
    else:
        counted = ", ".join(f"{number} {outcome}" for outcome, number in totals.most_common())
        print(f"Of {len(results)} attacks: {counted}. The runs are in {args.runs}.")
    return 1 if totals["breached"] else max(_EXIT_STATUS[outcome] for outcome in totals)
