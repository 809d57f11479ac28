"""A server as a child process on loopback, which ends with its block or its thread."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bulkhead.errors import RigError

LOOPBACK = "127.0.0.1"

_POLL_S = 0.05
_ENDING_S = 10
_LINES_SHOWN = 5


def free_port(wanted: int = 0) -> int:
    """One that nothing on loopback listens on: the wanted one, or with 0 any."""
    try:
        with socket.create_server((LOOPBACK, wanted)) as listener:
            return int(listener.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise RigError(f"cannot listen on port {wanted}: {error}") from None


@contextmanager
def serving(
    name: str,
    words: Sequence[str | Path],
    settings: Mapping[str, str],
    log: Path,
    is_up: Callable[[], bool],
    patience_s: float,
) -> Iterator[subprocess.Popen[bytes]]:
    """Of the user's environment it gets only PATH, as the rest could override its settings."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *words],
            env={"PATH": os.environ["PATH"], **settings},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + patience_s
        while process.poll() is None and time.monotonic() < deadline:
            if is_up():
                break
            time.sleep(_POLL_S)
        else:
            lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LINES_SHOWN:]
            raise RigError("\n  ".join([f"{name} did not start. The end of {log}:", *lines]))
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_ENDING_S)
        process.kill()
        process.wait()
