"""The host's tools: which are needed, where Debian has them, and how a failure is reported."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bulkhead.errors import RigError

CROSS_PREFIX = "aarch64-linux-gnu-"
RUN, DEVELOP = "run", "develop"
# Who needs the tools of each use in host-tools.txt.
USES = {
    RUN: "every build and boot",
    "gdb": "--gdb",
    "profile": "bulkhead profile",
    "bench": "the benchmarks that build GNU coreutils",
    "ros": "--ros",
    "dashboards": "bulkhead dashboards",
    "farm": "workers and boards over ssh",
    DEVELOP: "Bulkhead's own tests and lint",
}

_DEBIAN_VERSION = Path("/etc/debian_version")
_LINES_SHOWN = 30


@dataclass(frozen=True)
class Tool:
    use: str  # one of USES
    name: str  # a command, or an absolute pattern of files
    package: str

    def find(self) -> str | None:
        if self.name.startswith("/"):
            return min(map(str, Path("/").glob(self.name[1:])), default=None)
        return shutil.which(self.name)


@cache
def host_tools() -> tuple[Tool, ...]:
    # A text file, because the Makefile reads it before there is any Python.
    lines = Path(__file__).with_name("host-tools.txt").read_text(encoding="utf-8").splitlines()
    return tuple(Tool(*line.split()) for line in lines if not line.startswith("#"))


def is_debian_12() -> bool:
    """Or derived from it. The guest's packages come from the host's own apt sources."""
    try:
        return _DEBIAN_VERSION.read_bytes().strip().split(b".")[0] == b"12"
    except OSError:
        return False


def install_command(tools: Iterable[Tool]) -> str:
    packages = " ".join(dict.fromkeys(tool.package for tool in tools))
    return f"{'sudo ' if os.geteuid() else ''}apt-get install {packages}"


def not_installed(command: str) -> RigError:
    """The error for a command that is not there, with the way to get it if that is known."""
    name = f"{CROSS_PREFIX}gcc" if command.startswith(CROSS_PREFIX) else command
    name = "dtc" if name.startswith("fdt") else name
    known = [tool for tool in host_tools() if tool.name == name]
    how = "install it with" if is_debian_12() else "on Debian 12, which this is not, it comes with"
    remedy = f"; {how}: {install_command(known)}" if known else ""
    return RigError(f"{command} is not installed{remedy}")


def run(
    argv: Sequence[str | Path],
    cwd: Path | None = None,
    input: bytes | None = None,
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Run a tool to its end and return its standard output. `env` is its whole environment."""
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(words, cwd=cwd, input=input or b"", env=env, capture_output=True)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename == words[0]:
            raise not_installed(words[0]) from None
        raise RigError(f"cannot run {words[0]}: {error.filename}: {error.strerror}") from None
    if done.returncode == 0:
        return done.stdout
    status = done.returncode
    ending = f"failed with status {status}" if status > 0 else f"was killed by signal {-status}"
    output = (done.stdout.splitlines() + done.stderr.splitlines())[-_LINES_SHOWN:]
    shown = [line.decode(errors="replace") for line in output] or [shlex.join(words)]
    raise RigError("\n  ".join([f"{words[0]} {ending}:", *shown]))
