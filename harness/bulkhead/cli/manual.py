"""Prints docs/cli.md, from the parsers: `python -m bulkhead.cli.manual >docs/cli.md`."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bulkhead.cli.examples import examples_in, prose_in
from bulkhead.cli.main import all_parsers, make_parser

_SHARED_BY = 4  # commands, from which on an option is described once
_OPENING = """\
# Commands

This page is made from each command's `--help`, by `python -m bulkhead.cli.manual >docs/cli.md`.
[The rig](rig.md#commands) has the exit statuses.
"""


class _Argument(NamedTuple):
    words: str
    meaning: str


def _text(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;").replace("*", "\\*")


def _arguments(parser: argparse.ArgumentParser) -> Iterator[_Argument]:
    formatter = argparse.HelpFormatter(parser.prog)
    for action in parser._actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            value = formatter._format_args(action, action.dest.upper()) * (action.nargs != 0)
            words = f"{', '.join(action.option_strings)} {value}".strip().replace("|", "\\|")
            yield _Argument(f"`{words}`", _text(formatter._expand_help(action)))


def _table(arguments: Iterable[_Argument]) -> str:
    rows = "".join(f"| {each.words} | {each.meaning} |\n" for each in arguments)
    return f"| Argument | Meaning |\n|---|---|\n{rows}" if rows else ""


def _summaries(root: argparse.ArgumentParser) -> dict[str, str]:
    """A command's line in the help of the one above it, by its words."""
    return {
        f"{parser.prog} {line.dest}": line.help or ""
        for parser in all_parsers(root)
        for action in parser._actions
        if isinstance(action, argparse._SubParsersAction)
        for line in action._choices_actions
    }


def _blocks() -> Iterator[str]:
    summaries = _summaries(root := make_parser())
    parsers = [each for each in all_parsers(root) if each._subparsers is None]
    uses = Counter(argument for each in parsers for argument in _arguments(each))
    shared = [argument for argument, count in uses.items() if count >= _SHARED_BY]
    yield from (_OPENING, "## Shared options\n", _table(shared))
    for parser in parsers:
        arguments = list(_arguments(parser))
        yield f"## {parser.prog.removeprefix('bulkhead ')}\n"
        summary = summaries[parser.prog]
        about = parser.description or f"{summary[0].upper()}{summary[1:]}."
        for text in filter(None, (about, prose_in(parser.epilog or "").strip())):
            yield f"{_text(text)}\n"
        yield "".join(f"    {each}\n" for each in examples_in(parser.epilog or ""))
        yield _table(each for each in arguments if each not in shared)
        if names := [each.words for each in arguments if each in shared]:
            yield f"Also {', '.join(names)}.\n"


def page() -> str:
    return "\n".join(filter(None, _blocks()))


if __name__ == "__main__":
    print(page(), end="")
