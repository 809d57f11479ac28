"""Reads a stored JSON file that has a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bulkhead.errors import InputError, wrong_version

_Model = TypeVar("_Model", bound=BaseModel)


def read_stored(path: Path, model: type[_Model], version: int) -> _Model:
    """An OSError is the caller's, who knows what the file was meant to be."""
    try:
        data = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError("not valid JSON", path, getattr(error, "lineno", None)) from None
    found = data.get("format_version") if isinstance(data, dict) else None
    if found != version:
        raise wrong_version(found, version, path)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", path) from None
