"""Every `--help` has an example that can be copied, and that the command takes."""

import re
import shlex

import pytest

from bulkhead.cli.examples import examples_in
from bulkhead.cli.main import all_parsers, make_parser

ROOT = make_parser()


@pytest.mark.parametrize("parser", list(all_parsers(ROOT)), ids=lambda parser: parser.prog)
def test_the_help_has_examples_that_parse_and_are_not_wrapped(parser, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    examples = examples_in(parser.format_help())
    assert examples
    assert examples == examples_in(parser.epilog)
    for example in examples:
        command = re.sub(r'eval "\$\((.*)\)"', r"\1", example)
        assert f"{command} ".startswith(f"{parser.prog} ")
        assert not re.search(r"\w[,;.]( |$)", command), "prose follows the example"
        assert callable(ROOT.parse_args(shlex.split(command)[1:]).run)


def test_the_walk_reaches_subcommands():
    assert {"bulkhead", "bulkhead key new"} <= {each.prog for each in all_parsers(ROOT)}


def test_prose_is_still_wrapped(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    prose = ROOT.format_help().partition("Exit status")[2].partition("\n\n")[0]
    assert "\n" in prose
    assert prose.endswith("failed.")
