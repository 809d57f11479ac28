"""`bulkhead sign`: enclaves' signed images, as updates or for another's build."""

import argparse
from pathlib import Path

from bulkhead.build.files import write_together
from bulkhead.build.keys import fingerprint
from bulkhead.build.system import build_image
from bulkhead.build.verifying import Image
from bulkhead.cli import common, showing, signing_options
from bulkhead.errors import InputError
from bulkhead.rules import Program, Rules
from bulkhead.tomlfile import suggest


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "sign",
        help="build enclaves, and sign their images",
        epilog="An image is for `bulkhead build --signed`, or is an update that Linux offers with"
        " `bulkhead-proxy start`.\n"
        "Example: bulkhead sign beat\n"
        "Example: bulkhead sign beat --key /media/vault/safety.pem --output update.img",
    )
    parser.add_argument(
        "enclaves", nargs="+", metavar="ENCLAVE", help="as the rules name it; or a guarded client"
    )
    signing_options.add_rules(parser)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("signed"),
        metavar="PATH",
        help="a folder for each ENCLAVE.img, or one .img file; default: ./signed",
    )
    signing_options.add_keys(parser)
    signing_options.add_mission(parser)
    common.add_json(parser)
    parser.set_defaults(run=_sign)


def _sign(args: argparse.Namespace) -> int:
    rules, keyring = signing_options.rules_from(args), signing_options.keyring_from(args)
    programs = _destinations(rules, list(dict.fromkeys(args.enclaves)), args.output)
    settings = signing_options.settings_from(args, rules)
    partitions = {path: rules.partition(each.signer) for path, each in programs.items()}
    for partition in partitions.values():
        if partition.key:
            keyring.private(partition)
    keyring.check_all_used()
    images, facts = {}, []
    with showing.watching():
        for path, program in programs.items():
            key = keyring.private(partitions[path])
            images[path] = build_image(rules, program, key, settings.get(program.name, b""))
            facts.append(
                {
                    "file": str(path),
                    "enclave": program.name,
                    "partition": program.signer,
                    "fingerprint": fingerprint(key.public_key()),
                    "development": keyring.is_development(partitions[path]),
                }
            )
    write_together(images)
    if args.json:
        showing.print_json({"images": facts})
        return 0
    for each in facts:
        kind = "a development key" if each["development"] else "the key"
        signer = f"{kind} of {each['partition']}, {each['fingerprint']}"
        print(f"{each['file']}: {each['enclave']}, signed with {signer}")
    return 0


def _destinations(rules: Rules, names: list[str], output: Path) -> dict[Path, Program]:
    enclaves = {each.name: each for each in rules.programs if each.signer}
    for name in names:
        if name not in enclaves:
            raise InputError(f"the rules have no enclave {name!r}{suggest(name, enclaves)}")
    if output.suffix != ".img":
        programs = {output / f"{name}.img": enclaves[name] for name in names}
    elif len(names) == 1:
        programs = {output: enclaves[names[0]]}
    else:
        raise InputError("an image holds one enclave, so several need a folder", output)
    for path in filter(Path.is_file, programs):
        try:
            Image.read(path)
        except InputError as error:
            raise InputError(f"{error.cause}, so it is not replaced", path) from None
    return programs
