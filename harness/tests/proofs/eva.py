"""Runs Frama-C's Eva on one file of the firmware, under its driver in firmware/proofs/eva."""

import re
from dataclasses import dataclass
from pathlib import Path

from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

_PREPROCESS = (
    *("-I.", "-Ikernel/arch/host", "-Iproofs/eva/include", "-includeproofs/eva/prelude.h"),
    "-idirafter/usr/aarch64-linux-gnu/include",  # for elf.h, which Frama-C's C library lacks
)
_OPTIONS = (
    *("-c11", "-machdep", "gcc_x86_64", "-warn-invalid-pointer", "-eva", "-eva-no-show-progress"),
    *("-eva-msg-key=-initial-state,-final-states,-malloc", "-eva-slevel", "1000000"),
    *("-eva-alloc-builtin", "fresh", "-eva-no-alloc-returns-null"),
)


@dataclass(frozen=True)
class Analysis:
    findings: list[str]  # alarms, unproved assertions and every other warning
    reached: dict[str, bool]  # for each function that was entered, whether all of it was reached


@dataclass(frozen=True)
class Proof:
    source: str
    driver: str
    options: tuple[str, ...]

    def functions(self) -> set[str]:
        text = (FIRMWARE / self.source).read_text()
        return set(re.findall(r"^\w[^(=;\n]*?(\w+)\([^;{]*\)\n\{", text, re.MULTILINE))

    def analyse(self, tree: Path = FIRMWARE, **sizes: tuple[int, ...] | int) -> Analysis:
        drivers = (f"proofs/eva/{self.driver}", "proofs/eva/prelude.c")
        defines = [f"-D{name.upper()}={_listed(value)}" for name, value in sizes.items()]
        command = [
            *("frama-c", *_OPTIONS, *self.options, self.source, *drivers),
            "-cpp-extra-args=" + " ".join([*_PREPROCESS, *defines]),
            "-cpp-extra-args-per-file=" + ",".join(f"{name}:-DDRIVER" for name in drivers),
            *("-then", "-metrics", "-metrics-eva-cover"),
        ]
        # Frama-C finds relative paths from $PWD.
        output = run(["env", f"PWD={tree}", *command], tree).decode()
        print(output)

        messages = [" ".join(text.split()) for text in re.split(r"^(?=\[)", output, flags=re.M)]
        findings = [message for message in messages if "Warning:" in message]
        clean = " 0 alarms generated" in output and "100% of the logical properties" in output
        assert findings or clean
        shares = re.findall(r"^\s*(\w+): (\d+) stmts out of (\d+)", output, re.MULTILINE)
        return Analysis(findings, {name: reached == total for name, reached, total in shares})


def _listed(value: tuple[int, ...] | int) -> str:
    """Frama-C splits an option at each comma that is not escaped."""
    return str(value) if isinstance(value, int) else r"\,".join(map(str, value))
