"""The user's end of a connection to a worker's agent. Whatever goes wrong with it is a RigError."""

import subprocess
import tempfile
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from bulkhead.errors import RigError
from bulkhead.farm import remote
from bulkhead.farm.model import Worker
from bulkhead.farm.worker_agent import GREETING, PROTOCOL_VERSION, Channel, sha256
from bulkhead.rig.machine import patience_s

_PREPARE = "the playbook workers-prepare.yml"
# The folder may start with ~, and there may be no shell on the way to expand that.
_LAUNCH = f"""
import os, runpy, sys
agent = os.path.join(os.path.expanduser(sys.argv.pop(1)), "agent.py")
if not os.path.isfile(agent):
    sys.exit(f"there is no {{agent}}; {_PREPARE} puts it there")
runpy.run_path(agent, run_name="__main__")
"""
_MOST_NOISE_BYTES = 1 << 16  # that a login script may print before the greeting
_ENDING_S = 5.0


class Link:
    def __init__(self, worker: Worker, process: subprocess.Popen[bytes], said: IO[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self._worker, self._process, self._said = worker, process, said
        self._channel = Channel(process.stdout.fileno(), process.stdin.fileno(), patience_s())
        self._fault: RigError | None = None
        self.sent_bytes = 0  # of files, before they were deflated
        with self.talking() as channel:
            self._check_greeting()
            self.hello = channel.receive("hello").fields

    @contextmanager
    def talking(self) -> Iterator[Channel]:
        if self._fault:
            raise self._fault
        try:
            yield self._channel
        except ConnectionError as error:
            self._fault = self._explained(error)
            raise self._fault from None
        except BaseException:
            self._fault = RigError(f"an exchange with {self._worker.name} was cut short")
            raise

    def _explained(self, error: ConnectionError) -> RigError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._said.seek(0)
        said = self._said.read().decode(errors="replace").strip() or str(error)
        return remote.failure(self._worker, "QEMU's agent", self._process.returncode or 0, said)

    def _check_greeting(self) -> None:
        line = b""
        for _ in range(_MOST_NOISE_BYTES):
            if (byte := self._channel.read(1)) != b"\n":
                line += byte
            elif line.startswith(GREETING):
                break
            else:
                line = b""
        else:
            raise ConnectionError("what answered is not Bulkhead's agent")
        if (version := line.removeprefix(GREETING)) != b"%d" % PROTOCOL_VERSION:
            raise RigError(
                f"the agent on {self._worker.name} speaks version"
                f" {version.decode(errors='replace')}, and this release {PROTOCOL_VERSION};"
                f" {_PREPARE} replaces it"
            )

    def offer(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Sends those that the worker has not kept, and returns the hashes of all."""
        hashes = {name: sha256(content) for name, content in files.items()}
        contents = {hashes[name]: content for name, content in files.items()}
        with self.talking() as channel:
            channel.send("offer", files=hashes, silence_s=channel.silence_s)
            for wanted in channel.receive("want").fields["hashes"]:
                channel.send("file", zlib.compress(contents[wanted], level=1))
                self.sent_bytes += len(contents[wanted])
        return hashes

    def keep_alive(self, over: threading.Event) -> None:
        """The agent takes silence for a lost network, but a test may pause between two turns."""
        with suppress(ConnectionError):
            while not over.wait(self._channel.silence_s / 4):
                self._channel.send("alive")


def _end(process: subprocess.Popen[bytes]) -> None:
    """The agent ends QEMU when its input closes, and then itself."""
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()
    remote.finish(process, _ENDING_S)


@contextmanager
def connect(worker: Worker) -> Iterator[Link]:
    words = [worker.python, "-I", "-c", _LAUNCH, worker.folder, "serve"]
    with ExitStack() as stack:
        said = stack.enter_context(tempfile.TemporaryFile("ab+"))
        process = remote.start(worker, words, said)
        stack.callback(_end, process)
        link, over = Link(worker, process, said), threading.Event()
        pulse = threading.Thread(target=link.keep_alive, args=(over,), daemon=True)
        pulse.start()
        stack.callback(pulse.join)
        stack.callback(over.set)
        yield link
