"""Searches every state of a Promela model in firmware/proofs/spin."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bulkhead.build.cache import cached
from bulkhead.build.tools import run
from bulkhead.paths import FIRMWARE

_COMPILE = ("gcc", "-O1", "-w", "-DSAFETY", "-DMEMLIM=2048")


@dataclass(frozen=True)
class Search:
    violation: str | None  # the first assertion that failed
    unreached: int  # statements that no schedule runs
    output: str


def search(model: str, tree: Path = FIRMWARE, **sizes: int | str) -> Search:
    source = tree / "proofs/spin" / model
    defines = [f"-D{name.upper()}={value}" for name, value in sizes.items()]

    def build(folder: Path) -> None:
        (folder / model).write_bytes(source.read_bytes())
        run(["spin", *defines, "-a", model], folder)
        run([*_COMPILE, "-o", "pan", "pan.c"], folder)

    verifier = cached("spin", [run(["spin", "-V"]), *_COMPILE, *defines, source], build) / "pan"
    with TemporaryDirectory() as trails:
        output = run([verifier, "-w22"], Path(trails)).decode()
    print(output)

    # The verifier's status is 0 whatever it finds, and even when it gives up.
    if violation := re.search(r"^pan:\d+: (.*) \(at depth \d+\)", output, re.MULTILINE):
        return Search(violation[1], 0, output)
    assert "errors: 0" in output
    assert not re.search("Search not completed|depth too small|MEMLIM", output)
    unreached = [line for line in output.splitlines() if re.search(r"\.pml:\d+, state", line)]
    return Search(None, sum('"-end-"' not in line for line in unreached), output)
