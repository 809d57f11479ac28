"""Runs our benchmarks on OP-TEE, one after another in one boot."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bulkhead.benchmarks.groups import chosen
from bulkhead.benchmarks.optee_judge import judge_optee_benchmarks
from bulkhead.benchmarks.optee_rows import (
    FOLDER,
    Row,
    protocol,
    rows_for,
    why_lacking,
)
from bulkhead.build.optee_images import OpteeImages
from bulkhead.build.optee_programs import Ta, build_ta, sign_ta
from bulkhead.build.optee_system import TA_FOLDER, Additions
from bulkhead.errors import InputError
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.optee import check_setting, run_on_optee
from bulkhead.results.run import Run

GROUP = "optee"

_LIMIT_EACH_S = 60.0
_PAGE_BYTES = 4096
# The function, the bits of its answer that are checked, and what they must be.
_CALLS = {
    "psci": (0x84000000, 0xFFFF0000, 0x10000),  # any version 1
    "world-switch": (0xBF00FF01, 0xFFFFFFFF, 0x384FB3E0),
}
_SIGNED_HEADER = struct.Struct("<12xIHH")  # the algorithm, and the sizes of hash and signature
_SCHEMES = {0x930: "RSA-{bits} PSS", 0x830: "RSA-{bits} PKCS#1 v1.5"}


class NoCounterpartError(InputError):
    """OP-TEE has none of the benchmarks that were asked for."""


def _uuid(number: int) -> str:
    return f"{number:08x}-0000-0000-0000-000000000000"


def _command(row: Row) -> str:
    if row.kind != "CALL":
        kind = protocol()[f"KIND_{row.kind}"]
        return f"benchmark {row.name} {kind} {row.size_bytes} {row.samples}"
    function, mask, due = _CALLS[row.name]
    return (
        f"insmod /lib/modules/optee-calls.ko name={row.name} function={function} mask={mask}"
        f" due={due} samples={row.samples}; rmmod optee_calls"
    )


def _started(size_bytes: int) -> Ta:
    return Ta(FOLDER / "started.c", _uuid(protocol()["TA_STARTED"] + size_bytes), heap_bytes=4096)


def _image_of(images: OpteeImages, size_bytes: int, least_bytes: int) -> bytes:
    """Signed, and of just that size. Pages of constants make up most of it, and zeros the rest."""
    pages = (size_bytes - least_bytes) // _PAGE_BYTES
    ta = replace(_started(size_bytes), defines=[f"PADDING_BYTES={1 + pages * _PAGE_BYTES}"])
    built = build_ta(images, ta)
    return sign_ta(images, ta.uuid, built.elf + bytes(size_bytes - len(built.signed)))


def _algorithms(images: OpteeImages, signed: bytes) -> str:
    algorithm, hash_bytes, signature_bytes = _SIGNED_HEADER.unpack_from(signed)
    scheme = _SCHEMES.get(algorithm & 0xFFF, hex(algorithm)).format(bits=signature_bytes * 8)
    helped = any(name.startswith("CFG_CRYPTO_") and name.endswith("_CE") for name in images.options)
    instructions = "with" if helped else "without"
    return f"{scheme} and SHA-{hash_bytes * 8}, {instructions} cryptographic instructions"


def _with_images(
    rows: Sequence[Row], images: OpteeImages, notes: dict[str, str]
) -> tuple[list[Row], dict[str, bytes]]:
    """The rows that can run, and the TAs that they start. Amends the notes of those."""
    possible, files = [], {}
    for row in rows:
        if row.kind == "START":
            least_bytes = len(build_ta(images, _started(0)).signed)
            if row.size_bytes < least_bytes:
                notes[row.name] = f"the smallest TA that this kit links has {least_bytes:,} B"
                continue
            signed = _image_of(images, row.size_bytes, least_bytes)
            files[f"{TA_FOLDER}/{_started(row.size_bytes).uuid}.ta"] = signed
            notes[row.name] += f"; {_algorithms(images, signed)}"
        possible.append(row)
    return possible, files


def _asked(names: Iterable[str]) -> tuple[list[Row], dict[str, str]]:
    """The rows for these names of benchmarks and groups, and a note on each benchmark."""
    groups = {name: group.name for group, own in chosen(names) for name in own}
    rows = rows_for(groups)
    notes = {name: why_lacking(group) for name, group in groups.items() if not rows_for([name])}
    return rows, notes | {row.name: row.note for row in rows}


def run_optee_benchmarks(
    names: Iterable[str], setting: Experiment, images: OpteeImages, watcher: Watcher | None = None
) -> Run:
    """`names` are as `bulkhead bench` takes them. The record's notes say what OP-TEE lacks."""
    check_setting(setting)
    rows, notes = _asked(names)
    rows, files = _with_images(rows, images, notes)
    if not rows:
        raise NoCounterpartError("there is no {} on OP-TEE: {}".format(*next(iter(notes.items()))))
    tas = [
        Ta(FOLDER / f"{n}.c", _uuid(protocol()[f"TA_{n.upper()}"])) for n in ("stopwatch", "echo")
    ]
    run = run_on_optee(
        setting,
        images,
        Additions(tas, [FOLDER / "benchmark.c"], [FOLDER / "optee-calls"], files),
        list(map(_command, rows)),
        _LIMIT_EACH_S * len(rows),
        "benchmark-optee",
        watcher,
        kind="benchmark",
        group=GROUP,
        benchmarks=tuple(row.name for row in rows),
        notes=notes,
    )
    run = judge_optee_benchmarks(run)
    if watcher:
        watcher.on_judged(run)
    return run
