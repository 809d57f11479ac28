"""The groups `coreutils` and `unixbench`: one static binary as a process, and as an enclave on the
POSIX runtime."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path

import numpy as np

from bulkhead.benchmarks.versus import versus_group
from bulkhead.benchmarks.versus_judge import FOLDER, Row, Side, sizes
from bulkhead.benchmarks.workloads import checksum, folded
from bulkhead.build import coreutils
from bulkhead.build.static import compile_static
from bulkhead.build.system import Extras
from bulkhead.tomlfile import quoted

_FILE_BYTES = {"16k": 16 << 10, "256k": 256 << 10, "4m": 4 << 20}
_BLOCK_BYTES = {"fsbuffer": 256, "fstime": 1024, "fsdisk": 4096}
_UNBUFFERED = 'read_ahead = "0B"\nwrite_behind = "0B"\n'

# From a program's input: its output, and any file that it makes.
_OUTPUTS: dict[str, Callable[[bytes], list[bytes]]] = {
    "cat": lambda data: [data],
    "tee": lambda data: [data, data],
    "sha512sum": lambda data: [f"{hashlib.sha512(data).hexdigest()}  -\n".encode()],
    "base64": lambda data: [base64.encodebytes(data)],
}


def _content(size: int, seed: int) -> bytes:
    words = np.arange(seed, seed + size // 8, dtype="<u8") * np.uint64(0x9E3779B97F4A7C15)
    return words.tobytes()


def _with_content(before: int, data: bytes) -> int:
    words = np.frombuffer(data, "<u8", len(data) // 8).tolist()
    return folded(before, [*words, *data[8 * len(words) :], len(data)])


def _launch(program: str, side: Side) -> str:
    """Not from /bin, where BusyBox has these names."""
    image = f"/bin/bulkhead-proxy run /lib/bulkhead/{program}.img"
    return image if side == "enclave" else f"/lib/bulkhead/{program}"


def _staged(binaries: Mapping[str, Path], options: str, *tools: Path) -> tuple[str, Extras]:
    rules = "\n".join(
        f'[enclave.{name}]\npartition = "timed"\nstatic = {quoted(path)}\n{options}'
        for name, path in binaries.items()
    )
    files = {f"lib/bulkhead/{name}": path.read_bytes() for name, path in binaries.items()}
    return rules, Extras(linux_programs=tools, linux_files=files)


def _coreutils_row(program: str, label: str, size: int) -> Row:
    name, argument = f"{program}-{label}", " /tmp/copy" * (program == "tee")
    return Row(
        name,
        "command",
        program,
        lambda seed: reduce(_with_content, _OUTPUTS[program](_content(size, seed)), seed),
        lambda side, seed: (
            f"stopclock {name} {side} {seed} {size} {_launch(program, side)}" + argument
        ),
    )


def _coreutils_stage(rows: Sequence[Row]) -> tuple[str, Extras]:
    folder = coreutils.programs()
    return _staged({row.enclave: folder / row.enclave for row in rows}, "", FOLDER / "stopclock.c")


def _unixbench_row(name: str, work: str, block_bytes: int = 0) -> Row:
    def command(side: Side, seed: int) -> str:
        return f"{_launch('unixbench', side)} {name} {side} {seed} {work} {block_bytes}"

    def moved(seed: int) -> int:
        return _with_content(seed, _content(block_bytes * sizes()["FILE_BLOCKS"], seed))

    if block_bytes:
        return Row(name, "blocks", "unixbench", moved, command)
    return Row(name, "calls", "unixbench", partial(checksum, work), command, is_pure=True)


def _unixbench_stage(rows: Sequence[Row]) -> tuple[str, Extras]:
    return _staged({"unixbench": compile_static(FOLDER / "unixbench.c", "musl")}, _UNBUFFERED)


COREUTILS = versus_group(
    "coreutils",
    [_coreutils_row(program, *size) for program in _OUTPUTS for size in _FILE_BYTES.items()],
    _coreutils_stage,
    "Start to exit",
)
UNIXBENCH = versus_group(
    "unixbench",
    [
        _unixbench_row("unixbench-hanoi", "hanoi"),
        _unixbench_row("unixbench-socket", "socket", 1024),
        *(
            _unixbench_row(f"{test}-{work}", work, block_bytes)
            for test, block_bytes in _BLOCK_BYTES.items()
            for work in ("read", "write", "copy")
        ),
    ],
    _unixbench_stage,
    "A call or block",
)
