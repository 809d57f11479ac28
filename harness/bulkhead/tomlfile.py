"""TOML files checked against a pydantic model, with errors that give the file, line and cause."""

import difflib
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Generic, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bulkhead.errors import InputError
from bulkhead.textfile import read_text

MAX_BYTES = 4 << 20

Model = TypeVar("Model", bound=BaseModel)
Key = str | int
KeyPath = tuple[Key, ...]


@dataclass(frozen=True)
class TomlFile(Generic[Model]):
    """A checked file, which remembers where each key was for the checks that come later."""

    value: Model
    path: Path
    lines: Mapping[KeyPath, int]

    def line(self, *key_path: Key) -> int:
        """The line of a key or list item, or else of the nearest table around it."""
        return _nearest_line(self.lines, key_path)

    def error(self, cause: str, *key_path: Key) -> InputError:
        return InputError(cause, self.path, self.line(*key_path))


def load(path: Path, model: type[Model]) -> TomlFile[Model]:
    """Read and check a file. An unknown key is an error, whatever the model's own setting."""
    text = read_text(path, MAX_BYTES)
    try:
        data = tomllib.loads(text)
        lines = _Scanner(text).scan()
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(error, path, text) from None
    except (RecursionError, ValueError):
        raise InputError("a value is too long or too deeply nested", path) from None
    try:
        return TomlFile(model.model_validate(data, extra="forbid"), path, lines)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better report.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key_path = _path_in(data, problem["loc"])
        cause = _explain(problem, key_path, model)
        raise InputError(cause, path, _nearest_line(lines, key_path)) from None


def quoted(path: Path | str) -> str:
    """As a TOML string."""
    return json.dumps(str(path), ensure_ascii=False)


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or all of them."""
    choices = list(known)
    if close := difflib.get_close_matches(word, choices, n=1):
        return f"; did you mean '{close[0]}'?"
    return f"; choose from {', '.join(choices)}" if choices else ""


def _syntax_error(error: tomllib.TOMLDecodeError, path: Path, text: str) -> InputError:
    cause, _, place = str(error).rpartition(" (at ")
    cause = f"not valid TOML: {_uncapitalised(cause)}"
    numbers = re.match(r"line (\d+), column (\d+)", place)
    if not numbers:
        return InputError(cause, path, text.rstrip().count("\n") + 1)
    line, column = map(int, numbers.groups())
    written = text.split("\n")[line - 1]
    found = written[column - 1 : column]
    if re.fullmatch(r"\d,\d", written[max(column - 2, 0) : column + 1]):
        cause += "; a number has a decimal point, and no comma"
    elif not (found.isascii() and found.isprintable()):  # such as a curly quote: hard to spot
        cause += f", at {unicodedata.name(found, repr(found)).lower()}"
    return InputError(cause, path, line)


def _nearest_line(lines: Mapping[KeyPath, int], key_path: KeyPath) -> int:
    while key_path and key_path not in lines:
        key_path = key_path[:-1]
    return lines.get(key_path, 1)


def _path_in(data: Any, location: KeyPath) -> KeyPath:
    """A pydantic location without the steps that are not in the file, such as union tags."""
    found: list[Key] = []
    for key in location:
        in_table = isinstance(data, dict) and key in data
        if in_table or (isinstance(data, list) and isinstance(key, int) and key < len(data)):
            data = data[key]
            found.append(key)
    return tuple(found)


_EXPECTED = {
    "bool": "true or false",
    "dataclass": "a table",
    "dict": "a table",
    "float": "a number",
    "frozen": "a list",
    "int": "a whole number",
    "list": "a list",
    "model": "a table",
    "path": "a path in quotes",
    "set": "a list",
    "string": "text in quotes",
    "tuple": "a list",
}


def _explain(problem: ErrorDetails, key_path: KeyPath, model: type[BaseModel]) -> str:
    kind, message = problem["type"], problem["msg"]
    if kind == "extra_forbidden":
        key, table = str(key_path[-1]), key_path[:-1]
        return f"unknown key '{key}'{_within(table)}{suggest(key, _keys_of(model, table))}"
    if kind == "missing":
        key_or_index = problem["loc"][-1]
        noun = "key" if isinstance(key_or_index, str) else "item"
        return f"missing {noun} {key_or_index!r}{_within(key_path)}"
    subject = f"{_dotted(key_path)}: " if key_path else ""
    if kind in ("value_error", "assertion_error"):
        return subject + message.partition(", ")[2]
    expected = _EXPECTED.get(kind.partition("_")[0])
    if expected and kind.endswith(("_type", "_parsing", "_from_float")):
        message = f"should be {expected}"
    message = _uncapitalised(message.removeprefix("Input ").replace(" after validation", ""))
    if kind in ("too_short", "too_long"):
        return subject + message.replace("tuple", "list", 1)
    return f"{subject}{message}, not {_shown(problem['input'])}"


def _uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def _dotted(key_path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in key_path)[1:]


def _within(table: KeyPath) -> str:
    return f" in {_dotted(table)}" if table else ""


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
    return text if len(text) <= 60 else text[:57] + "..."


def _keys_of(annotation: Any, table: KeyPath) -> Iterator[str]:
    """The keys that a type allows in the table at a path."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for member in arguments:
            yield from _keys_of(member, table)
    elif origin is not None and table:
        for member in arguments:  # of a list or mapping; the key's own type yields nothing
            yield from _keys_of(member, table[1:])
    elif origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            if not table:
                yield field.alias or name
            elif table[0] == (field.alias or name):
                yield from _keys_of(field.annotation, table[1:])


class _Scanner:
    """Finds the line of every key and list item in valid TOML, as neither parser keeps them."""

    _STRING = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
    # Not possessive: Python 3.11.2 then loses its place after the lookahead.
    _LONG_STRING = r'"""(?:[^"\\]|\\.|"(?!""))*"{3,5}' + r"|'''.*?'{3,5}"
    _KEY = re.compile(rf"(?:[\w. \t-]|{_STRING})++")
    _SCALAR = re.compile(rf"{_LONG_STRING}|{_STRING}|[^,\]}}#\n]+", re.DOTALL)
    _GAP = re.compile(r"(?:[\s,=]|#[^\n]*)*+")
    _OPEN = re.compile(r"\[\[?")
    _CLOSE = re.compile(r"\]\]?")

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line = text, 0, 1
        self._lines: dict[KeyPath, int] = {}
        self._last_item: dict[KeyPath, int] = {}  # of each array of tables

    def scan(self) -> dict[KeyPath, int]:
        table: KeyPath = ()
        while ahead := self._peek():
            if ahead == "[":
                table = self._header()
            else:
                self._value(self._key(table))
        return self._lines

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        assert match, "the text has already been parsed"
        self._at = match.end()
        self._line += match[0].count("\n")
        return match[0]

    def _peek(self) -> str:
        self._take(self._GAP)
        return self._text[self._at : self._at + 1]

    def _key(self, path: KeyPath) -> KeyPath:
        nested = tomllib.loads(f"{self._take(self._KEY)} = 0")
        while nested:
            if path in self._last_item:
                path = (*path, self._last_item[path])
            [(key, nested)] = nested.items()
            path = (*path, key)
            self._lines.setdefault(path, self._line)
        return path

    def _header(self) -> KeyPath:
        is_array = self._take(self._OPEN) == "[["
        path = self._key(())
        self._take(self._CLOSE)
        if is_array:
            self._last_item[path] = self._last_item.get(path, -1) + 1
            path = (*path, self._last_item[path])
        self._lines[path] = self._line
        return path

    def _value(self, path: KeyPath) -> None:
        opening = self._peek()
        if opening not in "[{":
            self._take(self._SCALAR)
            return
        self._at += 1
        index = 0
        while self._peek() not in "]}":
            item = self._key(path) if opening == "{" else (*path, index)
            self._lines.setdefault(item, self._line)
            self._value(item)
            index += 1
        self._at += 1
