"""Builds the firmware's C for the host, under ASan and UBSan, and runs its cases (see unit.h)."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from bulkhead.build import mavlink
from bulkhead.build.cache import cached, digest
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

HERE = Path(__file__).parent

# No PIE, as GCC 12's ASan can collide with one on a host that randomises addresses widely.
FLAGS = (
    *("-std=gnu17", "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wvla", "-pthread"),
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-pie", "-no-pie"),
    *("-Wno-unused-parameter", "-I."),
)


@dataclass(frozen=True)
class Suite:
    """One test program. Its paths and patterns start at the firmware's root."""

    name: str
    patterns: tuple[str, ...]
    flags: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    uses_mavlink: bool = False

    def sources(self, tree: Path = FIRMWARE) -> list[Path]:
        """Without any main.c, as unit.c has the program's `main`."""
        paths = [path for pattern in self.patterns for path in sorted(tree.glob(pattern))]
        return [path for path in paths if path.name != "main.c"]

    def cases(self) -> list[str]:
        text = "\n".join(source.read_text() for source in self.sources())
        names = re.findall(r"^TEST\((\w+)\)", text, re.MULTILINE)
        assert 0 < len(set(names)) == len(names) == text.count("TEST("), self.name
        return names

    def run(self, case: str, tree: Path = FIRMWARE) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [_build(self, tree), case],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": os.environ["PATH"]},  # no CMOCKA_* or *SAN_OPTIONS from outside
            text=True,
            timeout=120,
        )


def mavlink_headers() -> Path:
    generator = [version("pymavlink"), Path(mavlink.__file__)]
    return cached("mavlink", generator, mavlink.generate_headers)


@cache
def _build(suite: Suite, tree: Path) -> Path:
    """Objects are cached one by one, so a changed copy of the tree costs one compilation."""
    headers = [*sorted(tree.rglob("*.h")), HERE / "unit.h"]
    flags = [*FLAGS, *suite.flags]
    if suite.uses_mavlink:
        flags.append(f"-isystem{mavlink_headers()}")
    common = digest([run(["gcc", "--version"]), *flags, *headers])

    def compile_one(source: Path) -> Path:
        name = source.relative_to(tree) if source.is_relative_to(tree) else source
        command = ["gcc", *flags, f"-I{HERE}", "-c", name, "-o"]
        made = cached(
            "hosted", [common, str(name), source], lambda to: run([*command, to / "o"], tree)
        )
        return made / "o"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, [*suite.sources(tree), HERE / "unit.c"]))
    command = ["gcc", *FLAGS, *map(str, objects), *suite.link, "-lcmocka", "-o"]
    return cached("hosted", command, lambda to: run([*command, to / suite.name])) / suite.name


# By kernel/tests/guard.c.
_GUARDED = ("arch_zero_page", "page_free", "page_free_as_is", "slab_alloc", "slab_free")

KERNEL = Suite(
    "kernel",
    (
        *("kernel/core/*.c", "kernel/arch/host/*.c", "lib/ring/*.c", "kernel/tests/*.c"),
        *("kernel/drivers/bus.c", "kernel/drivers/bcm2711_*.c", "lib/api/bus.c"),
    ),
    flags=("-Ikernel/arch/host", "-Ilib/include"),
    link=tuple(f"-Wl,--wrap={name}" for name in _GUARDED),
)
RING = Suite("ring", ("lib/ring/*.c", "lib/ring/tests/*.c"))
QUEUE = Suite("queue", ("lib/channel/queue.c", "lib/channel/tests/*.c"))
PARSERS = Suite(
    "parsers", ("kernel/drivers/fdt.c", "kernel/drivers/frame.c", "kernel/drivers/tests/*.c")
)
LOADER = Suite(
    "loader",
    ("services/loader/verify.c", "services/loader/program.c", "services/loader/tests/*.c"),
    link=("-lsodium",),
)
POSIX = Suite("posix", ("lib/posix/regions.c", "lib/posix/binary.c", "lib/posix/tests/*.c"))
FILES = Suite("files", ("lib/posix/files/check.c", "lib/posix/files/tests/*.c"))
DRONE = Suite(
    "drone",
    (
        *(f"drone/{name}/*.c" for name in ("battery", "common", "gateway", "obstacles", "planner")),
        *("drone/altimeter/*.c", "drone/tests/*.c", "lib/api/text.c"),
    ),
    flags=("-Ilib/include", "-fsanitize=float-cast-overflow", "-ffunction-sections"),
    link=("-lm", "-Wl,--gc-sections"),  # so that only the calls that a test makes need a stand-in
    uses_mavlink=True,
)
CHIPS = Suite(
    "chips",
    ("services/i2c-bus/*.c", "services/i2c-bus/tests/*.c"),
    flags=("-Ilib/include", "-fsanitize=float-cast-overflow"),
    link=("-lm",),
)
HEAP = Suite("heap", ("lib/mbedtls/enclave/heap.c", "lib/mbedtls/tests/*.c"))
TENANT = Suite(
    "tenant",
    (
        *("lib/tee/heap.c", "lib/tee/tests/*.c", "services/tenant/library/tests/*.c"),
        *("services/tenant/library/key.c", "services/tenant/library/sealed.c"),
    ),
    link=("-lsodium",),
)
TX2 = Suite(
    "tx2",
    (
        *(f"kernel/platform/tx2/{name}.c" for name in ("mce", "bpmp", "uart", "boot/*", "tests/*")),
        "kernel/core/lock.c",
    ),
    flags=("-Ikernel/arch/host",),
)
SCAN = Suite("scan", ("linux/jar/scan.c", "linux/jar/tests/*.c"))
