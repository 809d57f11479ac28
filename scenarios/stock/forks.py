"""Which of BusyBox's applets can reach `fork`, by the call graph of Debian's stripped binary.

A function begins where the code calls, or jumps from another function, and at each address that the
code or the data holds. It leads to those that it calls, jumps into or takes the address of.
Run this file for the lists.
"""

import re
import struct
from bisect import bisect_right
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from elftools.elf.elffile import ELFFile

from bulkhead.build import debian
from bulkhead.build.tools import CROSS_PREFIX, run

_INSTRUCTION = re.compile(r"^ +([0-9a-f]+):\t(\S+)\t?(.*?)\s*(?://.*)?$", re.MULTILINE)
_JUMP = re.compile(r"b|b\..*|[ct]bn?z")
_CLONE, _EXECVE = "x8, #0xdc", "x8, #0xdd"
_FORK_FLAGS = "x0, #0x120, lsl #16"  # Any other clone is vfork's or posix_spawn's.
_FLAGS_DISTANCE = 8


def _applets(binary: Path) -> tuple[dict[str, int], set[int], range]:
    """BusyBox has their sorted names in one string, and as many pointers in a row."""
    with binary.open("rb") as file:
        section = ELFFile(file).get_section_by_name
        start = section(".text")["sh_addr"]
        text = range(start, start + section(".text")["sh_size"])
        strings, data = section(".rodata").data(), section(".data.rel.ro").data()
    names = strings[strings.index(b"[\0[[\0") :].partition(b"\0\0")[0].decode().split("\0")
    words = [word for (word,) in struct.iter_unpack("<Q", data)]
    rows = (list(row) for is_code, row in groupby(words, text.__contains__) if is_code)
    [table] = (row for row in rows if len(row) >= len(names))
    return dict(zip(names, table, strict=True)), {word for word in words if word in text}, text


def reached_calls(binary: Path) -> dict[str, set[str]]:
    """Of `fork`, `vfork` and `execve`, by applet."""
    applets, pointers, text = _applets(binary)
    listing = run([f"{CROSS_PREFIX}objdump", "-d", "-j.text", "--no-show-raw-insn", binary])
    code = [(int(at, 16), *rest) for at, *rest in _INSTRUCTION.findall(listing.decode())]
    starts, uses, jumps, calls, pages = {text.start, *pointers}, [], [], [], {}
    for index, (at, name, operands) in enumerate(code):
        words = operands.split(", ")
        if name == "adrp":
            pages[words[0]] = int(words[1], 16)
        elif name == "add" and words[1] in pages and words[2].startswith("#") and len(words) == 3:
            if (target := pages.pop(words[1]) + int(words[2][1:], 16)) in text:
                starts.add(target)
                uses.append((at, target))
        elif name == "bl" or _JUMP.fullmatch(name):
            uses.append((at, target := int(words[-1], 16)))
            if name == "bl":
                starts.add(target)
            elif name == "b":
                jumps.append((at, target))
        elif name == "mov" and operands == _EXECVE:
            calls.append((at, "execve"))
        elif name == "mov" and operands == _CLONE:
            before = (each[2] for each in code[index - _FLAGS_DISTANCE : index])
            calls.append((at, "fork" if _FORK_FLAGS in before else "vfork"))

    ordered, users = sorted(starts), defaultdict(set)

    def function(at: int) -> int:
        return ordered[bisect_right(ordered, at) - 1]

    while tails := {to for at, to in jumps if function(at) != function(to) != to}:
        ordered = sorted({*ordered, *tails})
    for at, target in uses:
        users[function(target)].add(function(at))
    reached: dict[str, set[str]] = {name: set() for name in applets}
    for at, call in calls:
        found, waiting = set(), {function(at)}
        while waiting:
            found |= waiting
            waiting = {user for each in waiting for user in users[each]} - found
        for name, main in applets.items():
            if main in found:
                reached[name].add(call)
    return reached


def lists() -> dict[str, list[str]]:
    """Each applet under the first of the three that it reaches."""
    reached = reached_calls(debian.unpacked("busybox-static") / "bin/busybox")
    found: dict[str, list[str]] = {"fork": [], "vfork": [], "execve": [], "none": []}
    for name, calls in reached.items():
        found[next((call for call in found if call in calls), "none")].append(name)
    return found


if __name__ == "__main__":
    for call, names in lists().items():
        print(f"{call}, {len(names)}: {' '.join(names)}")
