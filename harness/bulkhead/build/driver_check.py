"""Whether Linux modules would load in a driver enclave. The enclave's own linker decides."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bulkhead.build import driver_runtime
from bulkhead.build.cache import cached
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

IMPORT_KINDS = ("served", "redirected", "linked", "missing")


@dataclass(frozen=True)
class Report:
    name: str | None  # the module's own; None: the file is no module
    imports: Mapping[str, str]  # each with one of IMPORT_KINDS
    refusals: tuple[str, ...]  # every reason why it would not load
    task_reads: int = 0  # of sp_el0, which go to a stand-in
    maskings: int = 0  # reads and writes of DAIF


def _checker(tree: Path) -> Path:
    folder = tree / driver_runtime.FOLDER
    sources = [folder / "host/check.c", *sorted((folder / "module").glob("*.c"))]

    def make(output: Path) -> None:
        run(["gcc", "-std=gnu17", "-O1", f"-I{tree}", *sources, "-o", output / "check"])

    inputs = [folder / "host", folder / "module", tree / "abi"]
    return cached("driver-check", inputs, make) / "check"


def check_modules(
    modules: Sequence[bytes], masks_interrupts: bool = False, tree: Path = FIRMWARE
) -> tuple[Report, ...]:
    """One report for each. They are linked in order, into one enclave."""
    table = "".join(f"{it.name} {it.kind} {it.crc}\n" for it in driver_runtime.exports(tree))
    with tempfile.TemporaryDirectory(prefix="bulkhead-modules-") as name:
        contents = (table.encode(), *modules)
        files = [Path(name, str(index)) for index in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        output = run([_checker(tree), driver_runtime.vermagic(), f"{masks_interrupts:d}", *files])
    return tuple(_reports(output.decode("ascii").splitlines()))


def _reports(lines: Sequence[str]) -> list[Report]:
    reports: list[Report] = []
    imports: dict[str, str] = {}
    refusals: list[str] = []
    counts: list[int] = []
    for line in lines:
        what, _, text = line.partition(" ")
        if what in IMPORT_KINDS:
            imports[text] = what
        elif what == "refusal":
            refusals.append(text)
        elif what == "rewritten":
            counts = [int(each) for each in text.split()]
        else:
            name = text if what == "module" else None
            reasons = tuple(dict.fromkeys(refusals))
            reports.append(Report(name, dict(sorted(imports.items())), reasons, *counts))
            imports, refusals, counts = {}, [], []
    return reports
