"""One guest that has each of these programs as a process and as an enclave."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from bulkhead.build.static import compile_static, static_image
from bulkhead.build.system import Extras, build_system
from bulkhead.experiments.stock import ENCLAVE, stock_rules
from bulkhead.rig.guest import boot

HERE = Path(__file__).parent

# Each program's name in the guest, and how it is built and signed.
_PROGRAMS = {
    **{
        f"{name}-{libc}": (name, libc, {})
        for name in ("paths", "sockets", "echo")
        for libc in ("glibc", "musl")
    },
    "buffers": ("buffers", "musl", {}),
    "unbuffered": ("buffers", "musl", {"read_ahead_bytes": 0, "write_behind_bytes": 0}),
    "small-buffers": ("buffers", "musl", {"read_ahead_bytes": 4096, "write_behind_bytes": 4096}),
    "stalls": ("stalls", "musl", {}),
    "stalls-timed": ("stalls", "musl", {"timeout_us": 200_000}),
}


class Stage:
    """Runs a line of shell in an empty folder, with `$p` for the program."""

    def __init__(self, guest, clock):
        self.guest, self.clock, self.is_stuck = guest, clock, False

    def _run(self, command, line):
        fresh = "rm -rf /tmp/work; mkdir /tmp/work; cd /tmp/work; exec 3>&- </dev/null"
        assert not self.is_stuck, "an earlier line has not finished"
        self.is_stuck = True
        outcome = self.guest.shell(f"{fresh}; p='{command}'; {line}")
        self.is_stuck = False
        return outcome

    def as_process(self, program, line="$p"):
        return self._run(program, line)

    def as_enclave(self, program, line="$p"):
        return self._run(f"bulkhead-proxy run /lib/bulkhead/{program}.img", line)

    def alike(self, program, line="$p"):
        """The output, which both ways must give, with status 0."""
        status, output = self.as_process(program, line)
        assert status == 0, output
        enclave_status, enclave_output = self.as_enclave(program, line)
        assert enclave_output.splitlines() == output.splitlines()
        assert enclave_status == 0
        return output


@contextmanager
def _staged(folder, cores, clock):
    files, rules = {}, stock_rules(compile_static(HERE / "buffers.c", "musl"), cores)
    for name, (source, libc, changes) in _PROGRAMS.items():
        binary = compile_static(HERE / f"{source}.c", libc)
        files[f"bin/{name}"] = binary.read_bytes()
        files[f"lib/bulkhead/{name}.img"] = static_image(rules, ENCLAVE, binary, **changes)
    with boot(build_system(rules, Extras(linux_files=files)), folder, clock) as guest:
        assert guest.shell("busybox ip link set lo up && mount -t tmpfs tmp /tmp") == (0, "")
        yield Stage(guest, clock)


@pytest.fixture(
    scope="session",
    params=[
        pytest.param((1, "lockstep"), id="lockstep"),
        pytest.param((2, "realtime"), id="two-cores", marks=pytest.mark.nightly),
    ],
)
def stage(request, tmp_path_factory):
    with _staged(tmp_path_factory.mktemp("files"), *request.param) as staged:
        yield staged
