"""This process's standard streams as a job's. They are shared, so their modes are left alone."""

import os
import select
import sys
from dataclasses import replace

from bulkhead.errors import RigError
from bulkhead.rig.hatch import ERRORS, INPUT, OUTPUT, Job, layout

_PEER_S = 0.005  # that a pipe's other end gets to keep up, before the guest goes on without it


class HostStreams:
    def __init__(self, output: int | None = None) -> None:
        """`output` is a descriptor to take the place of standard output."""
        files = (sys.__stdin__, sys.__stdout__, sys.__stderr__)
        # The number of one that was closed at the start may be another file's by now.
        self._descriptors = {stream: stream for stream, file in enumerate(files) if file}
        if output is not None:
            self._descriptors[OUTPUT] = output
        self._terminals = frozenset(
            stream for stream, descriptor in self._descriptors.items() if os.isatty(descriptor)
        )
        self._typed = b""

    def shaped(self, job: Job) -> Job:
        """The job with terminals where we have them, and with one output if our two are one."""
        outputs = [self._descriptors.get(stream) for stream in (OUTPUT, ERRORS)]
        files = [os.fstat(each) for each in outputs if each is not None]
        columns, rows = 0, 0
        if self._terminals:
            columns, rows = os.get_terminal_size(self._descriptors[min(self._terminals)])
        is_merged = len(files) == 2 and os.path.samestat(*files)
        return replace(job, terminals=self._terminals, is_merged=is_merged, window=(rows, columns))

    def read(self, most_bytes: int, wait_s: float) -> bytes | None:
        if INPUT not in self._descriptors:
            return None
        try:
            if INPUT in self._terminals:
                return self._read_typed(most_bytes, wait_s)
            data = bytearray()
            while len(data) < most_bytes and _is_ready(INPUT, select.POLLIN, wait_s):
                if not (piece := os.read(INPUT, most_bytes - len(data))):
                    return bytes(data) or None
                data += piece
                wait_s = _PEER_S
        except OSError as error:
            raise RigError(f"cannot read standard input: {error.strerror}") from None
        return bytes(data)

    def _read_typed(self, most_bytes: int, wait_s: float) -> bytes | None:
        """A terminal's end of input is one more key, after which the user may type on."""
        if not self._typed and _is_ready(INPUT, select.POLLIN, wait_s):
            if _is_ready(INPUT, select.POLLHUP, 0):
                return None
            self._typed = os.read(INPUT, select.PIPE_BUF)
            if not self._typed.endswith(b"\n"):
                self._typed += bytes([layout()["HATCH_END_OF_LINE"]])
        data, self._typed = self._typed[:most_bytes], self._typed[most_bytes:]
        return data

    def write(self, stream: int, data: bytes) -> int:
        if (descriptor := self._descriptors.get(stream)) is None:
            raise BrokenPipeError
        done = 0
        try:
            # No more at a time than a pipe that is ready takes without blocking.
            while done < len(data) and _is_ready(descriptor, select.POLLOUT, _PEER_S):
                done += os.write(descriptor, data[done : done + select.PIPE_BUF])
        except BrokenPipeError:
            raise
        except OSError as error:
            raise RigError(f"cannot write the program's output: {error.strerror}") from None
        return done


def _is_ready(descriptor: int, event: int, wait_s: float) -> bool:
    """An error or a hang-up counts, as the next call then reports it at once."""
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(wait_s * 1000))
