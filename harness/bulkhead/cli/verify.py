"""`bulkhead verify`: whether the rules take an image, and what it holds."""

import argparse
from pathlib import Path
from typing import Any

from bulkhead.build.keyring import Keyring
from bulkhead.build.keys import fingerprint
from bulkhead.build.verifying import Image, refusal, trusted_key
from bulkhead.cli import common, showing, signing_options
from bulkhead.rules import LINUX, Rules


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "verify",
        help="check signed images against the rules' keys, and say what they hold",
        epilog="Needs no private key. Exits 1 if an image is refused."
        " Example: bulkhead verify signed/beat.img --rules rules.toml",
    )
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE", help="a signed enclave")
    signing_options.add_rules(parser)
    common.add_json(parser)
    parser.set_defaults(run=_verify)


def _verify(args: argparse.Namespace) -> int:
    rules = signing_options.rules_from(args)
    found = [_facts(Image.read(path), rules) for path in args.images]
    if args.json:
        showing.print_json({"images": found})
    else:
        for facts in found:
            _show(facts)
    return 0 if all(facts["accepted"] for facts in found) else 1


def _facts(image: Image, rules: Rules) -> dict[str, Any]:
    reason = refusal(image, rules)
    facts = {
        "file": str(image.path),
        "accepted": reason is None,
        "reason": reason,
        "enclave": image.name,
        "partition": image.partition,
        "program_bytes": image.program_bytes,
        "settings_bytes": image.settings_bytes,
        "payload_bytes": image.payload_bytes,
        "hash": image.hash.hex(),
    }
    if reason:
        return facts
    partition = rules.partition(image.partition)
    [program] = (each for each in rules.programs if each.name == image.name)
    key = trusted_key(partition)
    return facts | {
        "fingerprint": key and fingerprint(key),
        "development": Keyring().is_development(partition),
        "started_by": (LINUX,) if program.guarded_by else program.started_by,
    }


def _show(facts: dict[str, Any]) -> None:
    accepted = facts["accepted"]
    print(f"{facts['file']}: " + ("accepted" if accepted else f"refused: {facts['reason']}"))
    sizes = (f"{part} {facts[f'{part}_bytes']:,}" for part in ("program", "settings", "payload"))
    lines = {
        "enclave" if accepted else "claims": f"{facts['enclave']}, of {facts['partition']}",
        "bytes": "; ".join(sizes),
        "BLAKE2b": facts["hash"],
    }
    if accepted:
        lines["key"] = facts["fingerprint"] + " (a development key)" * facts["development"]
        lines["started by"] = ", ".join(facts["started_by"])
    for label, text in lines.items():
        print(f"  {label:10}  {text}")
