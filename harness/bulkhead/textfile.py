"""Reads a user's text file, of a bounded size, however their editor saved it."""

import codecs
import stat
from pathlib import Path

from bulkhead.errors import InputError, reading


def read_text(path: Path, max_bytes: int, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 with a byte-order mark. Every line ends in a bare line feed."""
    with reading(path):
        # A pipe could block for ever, and would be empty when the run takes its copy.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError("cannot read the file: it is a folder, pipe or device", path)
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    if len(raw) > max_bytes:
        raise InputError(f"the file is over the limit of {max_bytes >> 20} MiB", path)
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "UTF-16" if is_wide else "UTF-8"
    try:
        text = raw.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"the file is not {encoding} text", path, line) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"the file is not {encoding} text", path, line)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """For a terminal, from a source that could put control codes in it."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
