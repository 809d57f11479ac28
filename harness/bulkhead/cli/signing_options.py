"""The options that `build`, `sign`, `verify` and `key` share."""

import argparse
import getpass
import os
import re
import sys
from functools import cache, partial
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.build.keyring import PASSPHRASE, Keyring
from bulkhead.errors import InputError
from bulkhead.experiments.deployed import settings_for
from bulkhead.rules import PLATFORMS, Rules, load_rules

OWN_RULES = Path("rules.toml")
_MAX_PASSPHRASE_BYTES = 1023  # OpenSSL's limit


def add_rules(
    parser: argparse.ArgumentParser, default: Path = OWN_RULES, called: str = "./rules.toml"
) -> None:
    parser.add_argument(
        "--rules", type=Path, default=default, metavar="FILE", help=f"default: {called}"
    )
    parser.add_argument("--platform", choices=list(PLATFORMS), default="qemu", help="default: qemu")


def rules_from(args: argparse.Namespace) -> Rules:
    return load_rules(args.rules, platform=PLATFORMS[args.platform])


def checked_name(kind: str, name: str) -> str:
    most = abi()["BH_NAME_BYTES"] - 1
    if not re.fullmatch(rf"[a-z0-9_-]{{1,{most}}}", name):
        raise InputError(f"a {kind}'s name is up to {most} of a-z, 0-9, '_' and '-': {name!r}")
    return name


def add_mission(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mission", type=Path, metavar="FILE", help="for the drone's programs; default: the demo's"
    )
    parser.add_argument("--fence", type=Path, metavar="FILE", help="a fence beside the mission's")


def settings_from(args: argparse.Namespace, rules: Rules) -> dict[str, bytes]:
    settings = settings_for(rules, args.mission, args.fence)
    if (given := args.mission or args.fence) and not settings:
        raise InputError(f"these rules have none of the drone's programs, to take {given}")
    return settings


def add_passphrase(parser: argparse.ArgumentParser) -> None:
    # Or `--passphrase SECRET` would pass for this option, and invite secrets into `ps`.
    parser.allow_abbrev = False
    parser.add_argument(
        "--passphrase-file",
        type=Path,
        metavar="FILE",
        help=f"whose first line is the passphrase; default: ${PASSPHRASE}, or else a prompt",
    )


def add_keys(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--key",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a private key that is not in the key folder; may be repeated",
    )
    add_passphrase(parser)


def keyring_from(args: argparse.Namespace) -> Keyring:
    device_key = getattr(args, "device_key", None)
    if file := args.passphrase_file:
        once = cache(partial(passphrase_for, file, file))  # A pipe can be read only once.
        return Keyring(args.key, lambda _: once(), device_key)
    return Keyring(args.key, partial(passphrase_for, file=None), device_key)


def passphrase_for(key: Path, file: Path | None, confirm: bool = False) -> bytes:
    if file:
        passphrase = _first_line(file)
    elif PASSPHRASE in os.environ:
        passphrase = os.fsencode(os.environ[PASSPHRASE])
    elif sys.stdin.isatty():
        passphrase = _ask(f"Passphrase for {key}: ")
        if confirm and passphrase != _ask("The same again: "):
            raise InputError("the two passphrases differ")
    else:
        raise InputError(
            "a passphrase is needed, and there is no terminal to ask on; give --passphrase-file,"
            f" or set {PASSPHRASE}",
            key,
        )
    if not 0 < len(passphrase) <= _MAX_PASSPHRASE_BYTES:
        raise InputError(f"a passphrase has 1 to {_MAX_PASSPHRASE_BYTES} bytes", file)
    return passphrase


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(2 * _MAX_PASSPHRASE_BYTES).rstrip(b"\r\n")
    except OSError as error:
        raise InputError(f"cannot read the passphrase: {error.strerror}", path) from None


def _ask(prompt: str) -> bytes:
    try:
        return os.fsencode(getpass.getpass(prompt))
    except EOFError:
        raise InputError("no passphrase was given") from None
