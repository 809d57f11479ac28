"""Writes a command's output, so that a failure leaves no mixture of old and new files."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from bulkhead.errors import InputError


def write_together(files: Mapping[Path, bytes]) -> None:
    """None takes its name until all are written."""
    partials = {path: path.with_name(f".{path.name}.{os.getpid()}.partial") for path in files}
    begun = []
    try:
        for path, content in files.items():
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
            path.parent.mkdir(parents=True, exist_ok=True)
            with partials[path].open("wb") as file:
                begun.append(partials[path])
                file.write(content)
        for path, partial in partials.items():
            partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", path) from None
    finally:
        for partial in begun:
            partial.unlink(missing_ok=True)
