"""`bulkhead build`: the files that a machine boots, and the symbols for a debugger."""

import argparse
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from bulkhead.build import release
from bulkhead.build.boot_files import boot_files
from bulkhead.build.files import write_together
from bulkhead.build.keyring import Keyring
from bulkhead.build.size import privileged_lines
from bulkhead.build.system import Extras, build_system
from bulkhead.build.verifying import Image
from bulkhead.cli import common, showing, signing_options
from bulkhead.errors import InputError
from bulkhead.experiments.experiment import DRONE_RULES
from bulkhead.rules import Rules


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "build",
        help="build the firmware and Linux's files",
        epilog="Example: bulkhead build --rules rules.toml --output build\n"
        "Example: bulkhead build --rules rules.toml --platform rpi4 --release",
    )
    signing_options.add_rules(parser, DRONE_RULES, "the drone's")
    parser.add_argument(
        "--output", type=Path, default=Path("build"), metavar="DIR", help="default: ./build"
    )
    parser.add_argument(
        "--release",
        action="store_true",
        help="refuse development keys, a key that partitions share, and the demo's mission",
    )
    parser.add_argument(
        "--signed",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="take its .img files, from `bulkhead sign`, in place of building and signing those"
        " enclaves; may be repeated",
    )
    signing_options.add_keys(parser)
    parser.add_argument(
        "--device-key",
        type=Path,
        metavar="FILE",
        help="from which tenants' storage keys derive; default: device.key in the key folder",
    )
    signing_options.add_mission(parser)
    common.add_linux(parser)
    common.add_json(parser)
    parser.set_defaults(run=_build)


def _build(args: argparse.Namespace) -> int:
    if args.rules == DRONE_RULES:
        common.note_unused_rules()
    rules, keyring = signing_options.rules_from(args), signing_options.keyring_from(args)
    platform, settings = rules.platform, signing_options.settings_from(args, rules)
    if args.device_key and not rules.tenancy:
        raise InputError(f"these rules have no [tenants], to take {args.device_key}", args.rules)
    if args.release:
        _check_release(rules, keyring, [] if args.mission else list(settings), args.rules)
    signed = _signed_images(args.signed)
    _unlock(keyring, rules, signed)
    with showing.watching():
        extras = Extras(settings=settings, signed=signed, keyring=keyring)
        system = build_system(rules, extras, linux=args.linux)
        made = boot_files(system)
    made |= {f"{name}.elf": elf.read_bytes() for name, elf in system.symbols.items()}
    lines = privileged_lines(platform=platform)
    write_together({args.output / name: content for name, content in made.items()})

    for name in signed:  # An earlier build's symbols would not be this image's.
        (args.output / f"programs/{name}.elf").unlink(missing_ok=True)

    files = [str(args.output / name) for name in made]
    cautions = list(release.cautions(rules)) if args.release else []
    device_key = system.device_key
    if args.json:
        facts = {"development_keys": system.development_keys, "privileged_lines": lines}
        keys = {"release": args.release, "keys": system.fingerprints, "cautions": cautions}
        keys["device_key"] = str(device_key.path) if device_key else None
        showing.print_json({"files": files, **facts, **keys, "caveat": platform.caveat or None})
        return 0
    print("\n".join(files))
    for name, image in signed.items():
        print(f"{name} is {image.path}, whose SHA-256 is {sha256(image.content).hexdigest()}.")
    print(f"Monitor, fence and kernel are {lines:,} lines of code.")
    for partition, fingerprint in system.fingerprints.items():
        if partition not in system.development_keys:
            print(f"The key of {partition} is {fingerprint}.")
    if system.development_keys:
        print(f"Signed with development keys: {', '.join(system.development_keys)}.")
    if device_key:
        kind = "a development one, " * device_key.is_development
        print(f"The device key is {kind}{device_key.path}.")
    for caution in cautions:
        print(caution)
    if platform.caveat:
        print(f"The {platform.name} port {platform.caveat}.")
    return 0


def _check_release(
    rules: Rules, keyring: Keyring, with_demo_mission: list[str], path: Path
) -> None:
    faults = list(map(str, (*release.key_faults(rules), *release.tenancy_faults(rules, keyring))))
    if path == DRONE_RULES:
        faults = [f"the built-in rules name no keys. Give yours with --rules, or a copy of {path}"]
    if with_demo_mission:
        takers = ", ".join(with_demo_mission)
        faults.append(f"{takers} would have the demo's mission. Give yours with --mission")
    if faults:
        raise InputError("\n  ".join(["this is not fit for a release:", *faults]))


def _signed_images(folders: list[Path]) -> dict[str, Image]:
    images: dict[str, Image] = {}
    for folder in folders:
        if not (paths := sorted(folder.glob("*.img"))):
            raise InputError("not a folder with .img files in it", folder)
        for image in map(Image.read, paths):
            if (first := images.setdefault(image.name, image)).content != image.content:
                raise InputError(f"{first.path} is another image of {image.name}", image.path)
    return images


def _unlock(keyring: Keyring, rules: Rules, signed: Mapping[str, Image]) -> None:
    """Before the build, whose progress would draw over a prompt."""
    for program in rules.programs:
        partition = rules.partition(program.signer or program.partition)
        if partition.key and program.signer and program.name not in signed:
            keyring.private(partition)
    keyring.check_all_used()
