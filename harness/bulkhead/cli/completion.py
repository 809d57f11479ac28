"""`bulkhead completion`: a script that completes commands, options, attacks and files."""

import argparse
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import shtab

from bulkhead.benchmarks.groups import GROUPS
from bulkhead.cli import common
from bulkhead.cli.main import all_parsers, make_parser
from bulkhead.experiments.attack import attack_names

_FOLDERS = ("DIR", "RUN")  # as metavars


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "completion",
        help="print the script that completes these commands in your shell",
        epilog="Put the line for your shell in ~/.bashrc, or after compinit in ~/.zshrc. To start"
        " shells sooner, save the script and source that; save it again after an upgrade.\n"
        'Example: eval "$(bulkhead completion bash)"\n'
        'Example: eval "$(bulkhead completion zsh)"',
    )
    parser.add_argument("shell", choices=["bash", "zsh"], help="the one that you use")
    parser.set_defaults(run=_print)


def _print(args: argparse.Namespace) -> int:
    root = make_parser()
    for parser in all_parsers(root):
        for action in parser._actions:
            if completer := _completer(parser.prog.removeprefix(f"{root.prog} "), action):
                vars(action)["complete"] = completer
    print(shtab.complete(root, args.shell))
    return 0


def _completer(command: str, action: argparse.Action) -> dict[str, Any] | None:
    """shtab itself sees to commands, options and choices."""
    match command, action.dest:
        case "attack run", "name":
            return _words("attacks_or_all", [*attack_names(), "all"], folders=True)
        case _, "attack":
            return _words("attacks", attack_names(), folders=True)
        case _, "target":
            return _words("targets", ["qemu", "qemu-rpi4"])
        case "exec", "words":
            return shtab.FILE
        case "bench", "names":
            names = [name for group in GROUPS for name in (group.name, *group.benchmarks)]
            return _words("benchmarks", [*names, "all", "guarded"])
    if action.metavar in _FOLDERS and command != "compare":  # which takes baselines too
        return shtab.DIRECTORY
    return shtab.FILE if action.type is Path or action.metavar in ("FILE", "PATH") else None


def _words(name: str, words: Iterable[str], folders: bool = False) -> dict[str, Any]:
    listed = shlex.join(dict.fromkeys(words))
    # shtab has bash quote the results as file names if the function's name has `_dir` in it.
    function = f"_bulkhead_{name}" + "_dirs" * folders
    bash = f'compgen -W {shlex.quote(listed)} -- "$1"' + '; compgen -d -- "$1"' * folders
    zsh = f"compadd -- {listed}" + "; _files -/" * folders
    bodies = {"bash": bash, "zsh": zsh}
    preamble = {shell: f"{function}() {{ {body}; }}\n" for shell, body in bodies.items()}
    return {"bash": function, "zsh": function, "preamble": preamble}
