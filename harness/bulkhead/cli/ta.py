"""`bulkhead ta`: builds and signs a trusted application, and shows one that is signed."""

import argparse
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.build import compiler
from bulkhead.build.files import write_together
from bulkhead.build.keyring import Keyring
from bulkhead.build.keys import KeyFile, fingerprint, is_development_key
from bulkhead.build.ta import build_ta
from bulkhead.build.ta_file import TaFile
from bulkhead.build.tenants import TA_FOLDER, developer_key
from bulkhead.cli import common, showing, signing_options
from bulkhead.errors import InputError
from bulkhead.paths import key_folder
from bulkhead.rules.units import show_size


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "ta",
        help="build, sign and inspect trusted applications",
        epilog="Example: bulkhead ta build ta --developer alice --output wallet.ta",
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    build = actions.add_parser(
        "build",
        help="compile a TA's GlobalPlatform sources, and sign it",
        epilog="All TAs that one key signed run in one tenant.\n"
        "Example: bulkhead ta build ta --developer alice --output wallet.ta\n"
        "Example: bulkhead ta build ta --key /media/vault/alice.pem --output wallet.ta",
    )
    build.add_argument("folder", type=Path, metavar="FOLDER", help="has user_ta_header_defines.h")
    signer = build.add_mutually_exclusive_group(required=True)
    signer.add_argument(
        "--key", type=Path, metavar="KEY", help="a private key's file, or a name in the key folder"
    )
    signer.add_argument(
        "--developer", metavar="NAME", help="the development key of that name, as in the rules"
    )
    build.add_argument(
        "--output", type=Path, metavar="FILE", help="default: UUID.ta, as Linux must call it"
    )
    signing_options.add_passphrase(build)
    build.set_defaults(run=_build)

    show = actions.add_parser(
        "show",
        help="check a signed TA, and say what it is and whose",
        epilog="Example: bulkhead ta show wallet.ta",
    )
    show.add_argument("file", type=Path, metavar="FILE", help="a signed TA")
    show.set_defaults(run=_show)
    for each in (build, show):
        common.add_json(each)


def _key(args: argparse.Namespace) -> Ed25519PrivateKey:
    if args.key is None:
        return developer_key(signing_options.checked_name("developer", args.developer))
    places = (args.key, key_folder() / f"{args.key}.pem")
    file = KeyFile.read(next((each for each in places if each.is_file()), args.key))
    keyring = Keyring(
        [file.path], lambda path: signing_options.passphrase_for(path, args.passphrase_file)
    )
    return keyring.unlock(file)


def _build(args: argparse.Namespace) -> int:
    key = _key(args)
    with showing.watching():
        signed = build_ta(compiler.patched_tree(()), args.folder.resolve(), key)
    output = args.output or Path(f"{signed.uuid}.ta")
    if output.exists():
        try:
            TaFile.read(output)
        except InputError as error:
            raise InputError(f"{error.cause}, so it is not replaced", output) from None
    write_together({output: signed.content})
    return _print(signed, output, args.json)


def _show(args: argparse.Namespace) -> int:
    return _print(TaFile.read(args.file), args.file, args.json)


def _print(signed: TaFile, path: Path, as_json: bool) -> int:
    sizes = {part: getattr(signed, f"{part}_bytes") for part in ("code", "data", "stack", "heap")}
    facts: dict[str, Any] = {
        "file": str(path),
        "uuid": str(signed.uuid),
        "fingerprint": fingerprint(signed.key),
        "key": signed.key.public_bytes_raw().hex(),
        "development": is_development_key(signed.key),
        "flags": signed.flags,
    }
    if as_json:
        showing.print_json(facts | {f"{part}_bytes": size for part, size in sizes.items()})
        return 0
    kind = "a development key" if facts["development"] else "the key"
    print(f"File:      {path}")
    print(f"UUID:      {signed.uuid}")
    print(f"Signed by: {kind} {facts['fingerprint']}")
    print(f"Flags:     {', '.join(signed.flags) or 'none'}")
    print(f"Memory:    {', '.join(f'{part} {show_size(size)}' for part, size in sizes.items())}")
    print(f"On Linux:  /{TA_FOLDER}/{signed.uuid}.ta")
    return 0
