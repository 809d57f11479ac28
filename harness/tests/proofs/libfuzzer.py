"""Builds a target in firmware/proofs/fuzz with libFuzzer, ASan and UBSan, and runs it."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from bulkhead.build.cache import cached, digest
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

from ..firmware import hosted

# The stack's depth is left out of the coverage, as it varies with the addresses of a run.
_FLAGS = (
    *(flag for flag in hosted.FLAGS if flag not in ("-Werror", "-no-pie")),
    *("-fsanitize=fuzzer-no-link", "-fno-sanitize-coverage=stack-depth", f"-I{hosted.HERE}"),
    "-Dmain=unit_main",  # libFuzzer has its own
)


def build(target: hosted.Suite, tree: Path = FIRMWARE) -> Path:
    """Objects are cached one by one, so a changed copy of the tree costs one compilation."""
    headers = [*sorted(tree.rglob("*.h")), hosted.HERE / "unit.h"]
    common = digest([run(["clang", "--version"]), *_FLAGS, *target.flags, *headers])

    def compile_one(source: Path) -> Path:
        name = source.relative_to(tree) if source.is_relative_to(tree) else source
        command = ["clang", *_FLAGS, *target.flags, "-c", name, "-o"]
        inputs = [common, str(name), source]
        return cached("fuzz", inputs, lambda to: run([*command, to / "o"], tree)) / "o"

    objects = [str(compile_one(each)) for each in (*target.sources(tree), hosted.HERE / "unit.c")]
    link = ["clang", "-fsanitize=fuzzer,address,undefined", "-no-pie", *objects, *target.link]
    command = [*link, "-lcmocka", "-o"]
    return cached("fuzz", command, lambda to: run([*command, to / target.name])) / target.name


def fuzz(
    program: Path,
    corpus: Iterable[bytes],
    folder: Path,
    runs: int,
    seed: int = 1,
    most_bytes: int = 2000,
) -> subprocess.CompletedProcess[str]:
    """An input that fails is left in `folder`, and `program` given that file runs it again."""
    (folder / "corpus").mkdir(parents=True)
    for number, data in enumerate(corpus):
        (folder / "corpus" / f"{number:04}").write_bytes(data)
    options = (
        f"-seed={seed}",
        f"-runs={runs}",
        "-reload=0",
        "-timeout=25",
        f"-max_len={most_bytes}",
    )
    result = subprocess.run(
        [program, *options, "-print_funcs=0", "corpus"],
        cwd=folder,
        capture_output=True,
        env={"PATH": os.environ["PATH"], "CMOCKA_TEST_ABORT": "1"},
        text=True,
        errors="replace",
    )
    print(f"{program} in {folder}:", *result.stderr.splitlines()[-60:], sep="\n")
    return result
