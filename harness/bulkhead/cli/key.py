"""`bulkhead key`: makes signing keys and the device key, and shows those that exist."""

import argparse
import os
from pathlib import Path
from typing import Any

from bulkhead import tomlfile
from bulkhead.build import device_key, keys
from bulkhead.build.keys import KeyFile, fingerprint
from bulkhead.cli import common, showing, signing_options
from bulkhead.cli.signing_options import OWN_RULES
from bulkhead.errors import InputError
from bulkhead.paths import key_folder
from bulkhead.rules.schema import RulesFile
from bulkhead.tomlfile import quoted


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "key",
        help="make and inspect the keys that sign enclaves",
        epilog="The key folder is $BULKHEAD_KEYS, or else ~/.local/share/bulkhead/keys."
        " Example: bulkhead key new safety",
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    new = actions.add_parser(
        "new",
        help="make a partition's key pair, and print its line for the rules",
        epilog="No file is ever replaced.\n"
        "Example: bulkhead key new safety\n"
        "Example: bulkhead key new safety --encrypt --private /media/vault/safety.pem",
    )
    new.add_argument("partition", metavar="PARTITION", help="whose enclaves it signs")
    new.add_argument(
        "--rules", type=Path, metavar="FILE", help="default: ./rules.toml, if it exists"
    )
    new.add_argument(
        "--private", type=Path, metavar="FILE", help="default: PARTITION.pem in the key folder"
    )
    new.add_argument(
        "--public",
        type=Path,
        metavar="FILE",
        help="default: the file that the rules name, or else PARTITION.pub beside them",
    )
    new.add_argument(
        "--encrypt", action="store_true", help="with a passphrase; --passphrase-file implies it"
    )
    signing_options.add_passphrase(new)
    new.set_defaults(run=_new)

    listing = actions.add_parser(
        "list", help="list the key folder, with fingerprints", epilog="Example: bulkhead key list"
    )
    listing.set_defaults(run=_list)

    show = actions.add_parser(
        "show",
        help="print a key's fingerprint and its public half",
        epilog="The output is itself a public key file. Example: bulkhead key show safety.pub",
    )
    show.add_argument(
        "key", type=Path, metavar="KEY", help="either half's file, or a name in the key folder"
    )
    signing_options.add_passphrase(show)
    show.set_defaults(run=_show)

    device = actions.add_parser(
        "device",
        help="make a device key, from which tenants' storage keys derive",
        epilog="No file is ever replaced.\n"
        "Example: bulkhead key device\n"
        "Example: bulkhead key device --output /media/vault/robot-7.key",
    )
    device.add_argument(
        "--output", type=Path, metavar="FILE", help="default: device.key in the key folder"
    )
    device.set_defaults(run=_device)

    developer = actions.add_parser(
        "developer",
        help="make a developer's key, which signs TAs",
        epilog="No file is ever replaced. Example: bulkhead key developer alice --encrypt",
    )
    developer.add_argument("name", metavar="NAME", help="the developer's")
    developer.add_argument(
        "--private", type=Path, metavar="FILE", help="default: NAME.pem in the key folder"
    )
    developer.add_argument(
        "--encrypt", action="store_true", help="with a passphrase; --passphrase-file implies it"
    )
    signing_options.add_passphrase(developer)
    developer.set_defaults(run=_developer)
    for each in (new, listing, show, device, developer):
        common.add_json(each)


def _check_absent(path: Path, option: str) -> None:
    if os.path.lexists(path):
        raise InputError(f"it exists, and is never replaced; name another with {option}", path)


def _new_passphrase(args: argparse.Namespace, private: Path) -> bytes | None:
    if not (args.encrypt or args.passphrase_file):
        return None
    return signing_options.passphrase_for(private, args.passphrase_file, confirm=True)


def _device(args: argparse.Namespace) -> int:
    path = args.output or device_key.usual_path()
    _check_absent(path, "--output")
    device_key.new_device_key(path)
    if args.json:
        showing.print_json({"device_key": str(path)})
    else:
        print(f"Device key: {path} (not encrypted; back it up, as tenants' files need it)")
    return 0


def _developer(args: argparse.Namespace) -> int:
    name = signing_options.checked_name("developer", args.name)
    private = args.private or key_folder() / f"{name}.pem"
    _check_absent(private, "--private")
    passphrase = _new_passphrase(args, private)
    shown = fingerprint(keys.new_key(private, passphrase))
    if args.json:
        facts = {"fingerprint": shown, "private": str(private), "encrypted": bool(passphrase)}
        showing.print_json(facts)
        return 0
    print(f"Fingerprint: {shown}")
    print(f"Private key: {private} ({'encrypted' if passphrase else 'not encrypted'}; back it up)")
    return 0


def _new(args: argparse.Namespace) -> int:
    name = signing_options.checked_name("partition", args.partition)
    rules = args.rules or (OWN_RULES if OWN_RULES.exists() else None)
    folder, named = (rules.parent, _named_key(rules, name)) if rules else (Path(), None)
    private = args.private or key_folder() / f"{name}.pem"
    public = args.public or folder / (named or f"{name}.pub")
    if os.path.realpath(private) == os.path.realpath(public):
        raise InputError("the two halves need a file each", private)
    _check_absent(private, "--private")
    _check_absent(public, "--public")
    passphrase = _new_passphrase(args, private)
    key = keys.new_pair(private, public, passphrase)

    relative = os.path.relpath(public.resolve(), folder.resolve())
    line = f"key = {quoted(relative)}"
    if args.json:
        files = {"private": str(private), "public": str(public), "encrypted": bool(passphrase)}
        showing.print_json({"fingerprint": fingerprint(key), **files, "line": line})
        return 0
    print(f"Fingerprint: {fingerprint(key)}")
    print(f"Private key: {private} ({'encrypted' if passphrase else 'not encrypted'}; back it up)")
    print(f"Public key:  {public}")
    if named and (folder / named).resolve() == public.resolve():
        print(f"{rules} names it already.")
    else:
        print(f"Put this under [partition.{name}] in {rules or 'the rules'}:\n{line}")
    return 0


def _named_key(rules: Path, partition: str) -> str | None:
    """Not by `load_rules`, which refuses rules that name a key that is yet to be made."""
    tables = tomlfile.load(rules, RulesFile).value.partition
    if partition not in tables:
        hint = tomlfile.suggest(partition, tables)
        raise InputError(f"there is no partition '{partition}'{hint}", rules)
    return tables[partition].key


def _facts(file: KeyFile) -> dict[str, Any]:
    return {
        "file": str(file.path),
        "fingerprint": fingerprint(file.public) if file.public else None,
        "private": file.is_private,
        "encrypted": file.is_encrypted,
        "development": file.is_development,
    }


def _kind(file: KeyFile) -> str:
    half = "encrypted" if file.is_encrypted else "private" if file.is_private else "public"
    return "development" if file.is_development else half


def _list(args: argparse.Namespace) -> int:
    files = [*keys.keys_in(key_folder()), *keys.keys_in(keys.development_folder())]
    if args.json:
        showing.print_json({"keys": [_facts(file) for file in files]})
        return 0
    for file in files:
        shown = fingerprint(file.public) if file.public else "(needs `bulkhead key show`)"
        print(f"{shown:32}  {_kind(file):11}  {file.path}")
    if not files:
        print(f"There are no keys in {key_folder()}. `bulkhead key new PARTITION` makes one.")
    return 0


def _show(args: argparse.Namespace) -> int:
    places = (args.key, key_folder() / f"{args.key}.pem", keys.development_path(str(args.key)))
    file = KeyFile.read(next((each for each in places if each.is_file()), args.key))
    public = file.public
    if public is None:
        passphrase = signing_options.passphrase_for(file.path, args.passphrase_file)
        public = file.unlock(passphrase).public_key()
    block = keys.public_pem(public, file.is_development).decode()
    if args.json:
        showing.print_json(_facts(file) | {"fingerprint": fingerprint(public), "public": block})
    else:
        print(f"File: {file.path} ({_kind(file)})\nFingerprint: {fingerprint(public)}")
        print(block, end="")
    return 0
