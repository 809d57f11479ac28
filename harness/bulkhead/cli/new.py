"""`bulkhead new`: a small project of the user's own, which works as it stands."""

import argparse
import re
import shutil
import tomllib
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.cli import attack_all, common, showing
from bulkhead.errors import InputError
from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.results.trace import STAND_INS
from bulkhead.rules import BOOT

TEMPLATES = Path(__file__).resolve().parents[1] / "templates"

# A plain word, so that the templates are C and Python which the linters can check as they are.
_PLACEHOLDER = "NAME"
_HIDDEN = {"gitignore": ".gitignore"}  # which would otherwise act on the templates themselves
_KINDS = {
    "enclave": ("an enclave with its rules, a simulated device and a scenario", "oven"),
    "attack": ("an attack with its victim, its control and a scenario", "forged-orders"),
}


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "new",
        help="start an enclave or an attack of your own",
        epilog="Example: bulkhead new enclave oven",
    )
    kinds = parser.add_subparsers(metavar="KIND", required=True)
    for kind, (what, example) in _KINDS.items():
        making = kinds.add_parser(kind, help=what, epilog=f"Example: bulkhead new {kind} {example}")
        making.add_argument("name", metavar="NAME", help=f"of the {kind}, and of its new folder")
        common.add_json(making)
        making.set_defaults(run=_new, kind=kind)


def _new(args: argparse.Namespace) -> int:
    _check_name(args.kind, args.name)
    folder, files = Path(args.name), _files(args.kind, args.name)
    _write(folder, files)
    paths = [str(folder / name) for name in sorted(files)]
    if args.json:
        showing.print_json({"folder": str(folder), "files": paths})
        return 0
    first = "run --rules rules.toml" if args.kind == "enclave" else "attack run ."
    print(*paths, f"Next: cd {folder}; bulkhead {first}", sep="\n")
    return 0


def _check_name(kind: str, name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise InputError(
            f"the name {name!r} should be made of a-z, 0-9, '_' and '-', and start with a letter or"
            " a digit; its folder is made in the current one"
        )
    if len(name) > (most := abi()["BH_NAME_BYTES"] - 1):
        raise InputError(f"the name '{name}' has {len(name)} bytes, over the limit of {most}")
    taken = _taken_enclave_names() if kind == "enclave" else _taken_attack_names()
    if name in taken:
        raise InputError(f"an {kind} cannot be called '{name}': {taken[name]}")


def _taken_enclave_names() -> dict[str, str]:
    """With the reasons. An attack's enclave gives way to a user's, unless it is started by name."""
    taken = dict.fromkeys(STAND_INS.values(), "the trace has that name for a part of the system")
    for attack in filter(lambda each: each.is_general, map(find_attack, attack_names())):
        for overlay in attack.overlays:
            enclaves = tomllib.loads(overlay.read_text(encoding="utf-8")).get("enclave", {})
            for name, table in enclaves.items():
                if table.get("started_by", [BOOT]) != [BOOT]:
                    taken.setdefault(name, f"the attack {attack.name} starts one of that name")
    return taken


def _taken_attack_names() -> dict[str, str]:
    taken = dict.fromkeys(attack_names(), "a built-in one has that name")
    return taken | {attack_all.NAME: "`bulkhead attack run` takes that for every general attack"}


def _files(kind: str, name: str) -> dict[str, str]:
    """An installer leaves a __pycache__ among the templates."""
    texts = {
        _HIDDEN.get(path.name, path.name): path.read_text(encoding="utf-8")
        for path in (TEMPLATES / kind).iterdir()
        if path.is_file()
    }
    return {
        file.replace(_PLACEHOLDER, name): text.replace(_PLACEHOLDER, name)
        for file, text in texts.items()
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    """All of them or none, and only in a folder that was not there."""
    try:
        folder.mkdir()
        try:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except FileExistsError:
        raise InputError("this exists already; choose another name", folder) from None
    except OSError as error:
        raise InputError(f"cannot make the project: {error.strerror}", folder) from None
