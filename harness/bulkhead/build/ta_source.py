"""What a TA's folder asks to have compiled, by its sub.mk and Makefile. Make is never run."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bulkhead.errors import InputError, reading

DEFINES = "user_ta_header_defines.h"

_COMPATIBLE, _LOG_LEVEL = "CFG_TA_OPTEE_CORE_API_COMPAT_1_1", "CFG_TEE_TA_LOG_LEVEL"
_ASSIGNMENT = re.compile(r"(?:export\s+|override\s+)?([^\s:=+?]+)\s*([:+?]?=)\s*(.*)")
_CONDITION = re.compile(r"if(n?)(?:eq\s*\((.*),(.*)\)|def\s+(\S+))")
_REFERENCE = re.compile(r"\$[({]([\w./-]+)[)}]")
_INCLUDES = ("global-incdirs-y", "global-incdirs_ext-y", "incdirs-y", "incdirs_ext-y")
_FLAGS = ("cflags-y", "cppflags-y", "CFLAGS", "CPPFLAGS")
_LISTS = ("srcs-y", "subdirs-y", *_INCLUDES, *_FLAGS)
_MAX_VALUE_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class TaSource:
    folder: Path
    files: tuple[Path, ...]
    flags: tuple[str, ...]  # -I, -D and -U
    is_version_1_1: bool | None  # None: it does not say

    @classmethod
    def read(cls, folder: Path) -> "TaSource":
        folder = folder.absolute()
        if not folder.is_dir():
            raise InputError("a TA's source is a folder, and this is none", folder)
        if not (folder / DEFINES).is_file() and not (folder / "include" / DEFINES).is_file():
            raise InputError(f"it has no {DEFINES}, which gives a TA's UUID and sizes", folder)
        reader = _Reader()
        if (folder / "Makefile").is_file():
            reader.read_settings(folder / "Makefile")
        if (folder / "sub.mk").is_file():
            reader.read_folder(folder)
        else:
            reader.files += sorted(folder.glob("*.[cS]"))
        if not reader.files:
            raise InputError("it has no C file to compile", folder)
        flags = [f"-I{folder}", f"-I{folder / 'include'}", *reader.flags]
        if level := reader.values.get(_LOG_LEVEL):
            if level not in tuple("01234"):
                raise InputError(f"{_LOG_LEVEL} is {level!r}, and not from 0 to 4", folder)
            flags.append(f"-DTRACE_LEVEL={level}")
        compatible = reader.values.get(_COMPATIBLE)
        files = tuple(dict.fromkeys(reader.files))
        return cls(folder, files, tuple(flags), compatible == "y" if compatible else None)


@dataclass
class _Reader:
    """Assignments, variables and conditions. Every value is expanded where it is assigned."""

    values: dict[str, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)

    def read_settings(self, makefile: Path) -> None:
        """Most of a Makefile is about OP-TEE's kit, and is passed over."""
        self._run(makefile, is_strict=False)
        self._take_flags(makefile)
        self.values = {name: value for name, value in self.values.items() if name not in _LISTS}

    def read_folder(self, folder: Path) -> None:
        path = folder / "sub.mk"
        if folder.resolve() in self.seen:
            raise InputError("subdirs-y leads to this file twice", path)
        self.seen.add(folder.resolve())
        self._run(path, is_strict=True)
        self._take_flags(path)
        if libraries := self.values.get("libnames"):
            raise InputError(f"it links {libraries}, and a TA here is built from sources", path)
        for name in self._take("srcs-y", path):
            if not _is_file(folder / name) or Path(name).suffix not in (".c", ".S"):
                raise InputError(f"srcs-y names {name}, which is no C or assembly file", path)
            self.files.append(folder / name)
        self.flags += (f"-I{folder / each}" for key in _INCLUDES for each in self._take(key, path))
        for name in self._take("subdirs-y", path):
            self.read_folder(folder / name)

    def _take(self, name: str, path: Path) -> list[str]:
        try:
            return shlex.split(self.values.pop(name, ""))
        except ValueError:
            raise InputError(f"{name} has a quotation that does not end", path) from None

    def _take_flags(self, path: Path) -> None:
        for word in (word for key in _FLAGS for word in self._take(key, path)):
            if re.match("-[DU].", word):
                self.flags.append(word)
            elif re.match("-I.", word):
                self.flags.append(f"-I{path.parent / word[2:]}")

    def _expand(self, text: str) -> str:
        return _REFERENCE.sub(lambda found: self.values.get(found[1], ""), text).strip()

    def _holds(self, line: str) -> bool | None:
        """None if that takes Make to tell."""
        found = _CONDITION.fullmatch(self._expand(line))
        if not found or "$" in found[0]:
            return None
        holds = (
            bool(self.values.get(found[4])) if found[4] else found[2].strip() == found[3].strip()
        )
        return holds != bool(found[1])

    def _assign(self, line: str) -> bool:
        found = _ASSIGNMENT.fullmatch(self._expand(line))
        if not found or "$" in found[0]:
            return False
        name, sign, value = found.groups()
        if sign == "+=":
            value = f"{self.values.get(name, '')} {value}".strip()
        if sign != "?=" or name not in self.values:
            self.values[name] = value
        return len(value) <= _MAX_VALUE_CHARACTERS

    def _run(self, path: Path, is_strict: bool) -> None:
        conditions: list[bool | None] = []
        for number, line in _lines(path):
            is_active, is_known = all(conditions), True
            if re.match(r"ifn?(eq|def)\b", line):
                conditions.append(self._holds(line))
                is_known = conditions[-1] is not None or not is_active
            elif line == "endif" and conditions:
                conditions.pop()
            elif re.match(r"else\b", line) and conditions:
                is_known = line == "else"
                conditions[-1] = (
                    not conditions[-1] if is_known and conditions[-1] is not None else None
                )
            elif is_active:
                is_known = self._assign(line)
            if is_strict and not is_known:
                cause = f"only assignments, variables and conditions are read, and not: {line[:80]}"
                raise InputError(cause, path, number)
        if is_strict and conditions:
            raise InputError("a condition has no endif", path)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as a name that is too long
        return False


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Joined, without comments, and not empty."""
    with reading(path):
        text = path.read_text(encoding="utf-8", errors="replace").replace("\0", "\ufffd")
    held = ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if line.endswith("\\"):
            held += line[:-1] + " "
            continue
        if whole := (held + line).partition("#")[0].strip():
            yield number, whole
        held = ""
