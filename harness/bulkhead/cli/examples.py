"""The examples in `--help`. Each runs from its label to the end of its line."""

import argparse
import re

_EXAMPLE = re.compile(r"Example: (.*)")


def examples_in(text: str) -> list[str]:
    return _EXAMPLE.findall(text)


def prose_in(text: str) -> str:
    return _EXAMPLE.sub("", text)


class Formatter(argparse.HelpFormatter):
    """Wraps prose, but gives each example one line, so that it can be copied whole."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        prose = super()._fill_text(prose_in(text), width, indent)
        examples = "\n".join(f"{indent}Example: {each}" for each in examples_in(text))
        return "\n\n".join(filter(None, (prose, examples)))
