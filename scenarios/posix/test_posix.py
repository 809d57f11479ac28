"""Ordinary C programs, built static, run as processes and as enclaves in one guest."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from bulkhead.build.static import compile_static, static_image
from bulkhead.build.system import Extras, build_system
from bulkhead.paths import FIRMWARE
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

HERE = Path(__file__).parent
LIBCS = ("glibc", "musl")
COMPARED = ("memory", "signals", "threads", "children")
BUILDS = {
    **{f"{name}-{libc}": (name, libc, ()) for name in (*COMPARED, "ending") for libc in LIBCS},
    "memory-pie": ("memory", "glibc", ("-fpie", "-static-pie")),
    "memory-low": ("memory", "musl", ("-Wl,-Ttext-segment=0x200000",)),
    "limits-glibc": ("limits", "glibc", ()),
    "limits-musl": ("limits", "musl", ()),
}
SYS_READ = 63

# Further images of those programs, with other settings.
VARIANTS = {
    "timed": ("limits-musl", {"call_timeouts_us": ((SYS_READ, 70_000),)}),
    "signed": ("ending-musl", {"arguments": ("echo", "signed"), "environment": ("WORD=signed",)}),
}


def enclave(name):
    return f"bulkhead-proxy run /lib/bulkhead/{name}.img"


class Machine:
    def __init__(self, guest, rules, folder):
        self.guest, self.rules, self.folder = guest, rules, folder
        # In real time a busy host uses up the guest's seconds too.
        self.shell = partial(guest.shell, limit_s=120)

    def traced(self, command):
        """The command's status and output, and the events meanwhile."""
        start = len(read_trace(self.folder))
        status, output = self.shell(command)
        self.guest.run_for(0.04)
        rate = self.guest.window.ticks_per_second
        return status, output, decode(read_trace(self.folder)[start:], self.rules.to_json(), rate)

    def exits(self, command):
        """The statuses of the enclaves that ended meanwhile."""
        return [
            each["b"] for each in self.traced(command)[2].to_pylist() if each["event"] == "exit"
        ]

    def logged(self, command):
        """The command's status and output, and the lines that enclaves logged meanwhile."""
        status, output, events = self.traced(command)
        rate, rules = self.guest.window.ticks_per_second, self.rules.to_json()
        rows = derive_tables(events, rules, rate, self.guest.now_s)["log"].to_pylist()
        return status, output, [row["text"] for row in rows if not row["text"].startswith("[")]


@contextmanager
def booted(folder, names, cores=(0,), clock="lockstep"):
    def build(name):
        source, libc, flags = BUILDS[name]
        return compile_static(HERE / f"programs/{source}.c", libc, flags)

    with ThreadPoolExecutor(2) as pool:
        binaries = dict(zip(names, pool.map(build, names), strict=True))
    text = (HERE / "rules.toml").read_text().replace("cores = [0]", f"cores = {list(cores)}", 1)
    (folder / "programs").symlink_to(HERE / "programs")
    (folder / "rules.toml").write_text(
        text.replace('"BINARY"', json.dumps(str(binaries[names[0]])))
    )
    rules = load_rules(folder / "rules.toml")
    files = {f"bin/{name}": binary.read_bytes() for name, binary in binaries.items()}
    for name, (base, changes) in ({name: (name, {}) for name in names} | VARIANTS).items():
        if base in binaries:
            image = static_image(rules, "program", binaries[base], **changes)
            files[f"lib/bulkhead/{name}.img"] = image
    with boot(build_system(rules, Extras(linux_files=files)), folder, clock) as guest:
        guest.wait_ready()
        yield Machine(guest, rules, folder)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("posix"), list(BUILDS)) as machine:
        yield machine


def assert_alike(machine, name):
    """`children` starts `ending`: the process starts a process, and the enclave an enclave."""
    process = machine.shell(f"{name} /bin/ending-musl")
    status, output, log = machine.logged(f"{enclave(name)} /lib/bulkhead/ending-musl.img")
    assert (process[0], process[1][-5:]) == (0, "\ndone"), process[1]
    assert (status, output.splitlines(), log) == (0, process[1].splitlines(), [])


@pytest.mark.parametrize("name", [name for name in BUILDS if BUILDS[name][0] in COMPARED])
def test_a_program_does_the_same_as_an_enclave_and_as_a_process(machine, name):
    assert_alike(machine, name)


ENDINGS = {
    "return": 7,
    "thread": 9,
    "abort": 128 + signal.SIGABRT,
    "fault": 128 + signal.SIGSEGV,
    "overflow": 128 + signal.SIGSEGV,
    "trap": 128 + signal.SIGTRAP,
    "pipe": 128 + signal.SIGPIPE,
    "alarm": 128 + signal.SIGALRM,
    "stuck": 128 + signal.SIGALRM,
}


@pytest.mark.parametrize("libc", ["musl", pytest.param("glibc", marks=pytest.mark.nightly)])
@pytest.mark.parametrize(("way", "status"), ENDINGS.items())
def test_each_ending_has_a_processs_status(machine, libc, way, status):
    """The shell's own word on a signal shows that the proxy too died of it."""
    process = machine.shell(f"ending-{libc} {way}; exit $?")
    assert process[0] == status
    assert process[1].startswith(way)
    assert machine.shell(f"{enclave(f'ending-{libc}')} {way}; exit $?") == process


def test_a_fatal_fault_is_logged_with_its_address(machine):
    [line] = machine.logged(f"{enclave('ending-musl')} fault")[2]
    assert re.fullmatch(r"signal 11 at pc 0x4[0-9a-f]{5}, address 0x8", line)


def when_it_speaks(command, then):
    """A line of shell that starts the command, and goes on once that has printed something."""
    begin = f": >/tmp/out; {command} >/tmp/out & until [ -s /tmp/out ]; do usleep 10000; done"
    return f'{begin}; {then}; wait $! 2>&-; status=$?; cat /tmp/out; exit "$status"'


@pytest.mark.parametrize(("way", "status"), [("spins", 128 + 15), ("handles", 7 + 15)])
def test_a_signal_to_the_proxy_reaches_a_program_that_makes_no_call(machine, way, status):
    for program in ("ending-musl", enclave("ending-musl")):
        assert machine.shell(when_it_speaks(f"{program} {way}", "kill $!")) == (status, way)


def test_a_program_whose_proxy_is_killed_gets_sighup(machine):
    line = when_it_speaks(f"{enclave('ending-musl')} spins", "kill -9 $!; usleep 100000")
    assert machine.exits(line) == [128 + signal.SIGHUP]


@pytest.mark.parametrize("name", ["patient", "hasty"])
def test_linux_cannot_end_a_program_that_it_did_not_start(machine, name):
    assert machine.shell(f"until [ -e /tmp/{name} ]; do usleep 10000; done") == (0, "")
    send = f"for each in HUP INT TERM ALRM USR1; do kill -$each $(pidof io:{name}); done"
    assert machine.exits(f"{send}; usleep 150000") == []
    assert machine.exits(f"kill -KILL $(pidof io:{name}); usleep 150000") == [42]


def test_linux_can_neither_pose_as_the_alarm_or_a_fault_nor_fill_the_queue(machine):
    send = "for each in ALRM SEGV BUS TERM 40; do kill -$each $!; done; usleep 50000; kill -USR1 $!"
    status, output = machine.shell(when_it_speaks(f"{enclave('limits-musl')} signalled", send))
    assert (status, output[-5:]) == (0, "\ndone"), output


def test_linux_is_not_believed_about_a_child_that_is_not_the_programs(machine):
    status, output, log = machine.logged(f"usleep 100000 & exec {enclave('limits-musl')} stranger")
    assert (status, log) == (0, ["Linux lied about a child's ending"]), output


def test_arguments_and_environment_come_from_linux_unless_they_are_signed(machine):
    words = "echo '' 'a b' $(printf %040000d 0)"
    expected = machine.shell(f"WORD=given ending-musl {words} | md5sum")
    assert machine.shell(f"WORD=given {enclave('ending-musl')} {words} | md5sum") == expected
    assert machine.shell(f"WORD=given {enclave('signed')} abort") == (7, "echo\n[signed]\nsigned")


@pytest.mark.parametrize("libc", LIBCS)
def test_what_is_unsupported_fails_and_is_logged_once_by_name(machine, libc):
    status, output, log = machine.logged(f"{enclave(f'limits-{libc}')} unsupported")
    assert status == 0, output
    assert [line.removeprefix("unsupported: ") for line in log] == [
        "fork",
        "execve, but for the child of vfork or posix_spawn",
        "execve of /proc/self/exe",
        "ptrace",
        "io_uring_setup",
        "system call 9999",
        "memory that is both writable and executable",
        "mmap of a file as code",
        "mmap of a file, shared and writable",
        "more threads than the rules allow",
    ]


def test_the_names_in_the_log_are_linuxs():
    header = Path("/usr/aarch64-linux-gnu/include/asm-generic/unistd.h").read_text()
    linux = {
        (name, int(n)) for name, n in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", header)
    }
    source = (FIRMWARE / "lib/posix/unsupported.c").read_text()
    early, late = (
        re.sub(r'[\s"]', "", each) for each in re.findall(r"names\[\] =(.*?);", source, re.S)
    )
    ours = {*zip(early.split(","), range(424), strict=False)}
    ours |= {*zip(late.split(","), range(424, 512), strict=False)}
    ours = {(name, number) for name, number in ours if name}
    assert len(ours) > 300
    assert ours - linux == {("newfstatat", 79)}  # there it is fstatat


def test_no_call_reaches_the_runtimes_memory_or_the_portal(machine):
    status, output, log = machine.logged(f"{enclave('limits-musl')} addresses")
    assert (status, log, output[-5:]) == (0, [], "\ndone"), output


@pytest.mark.parametrize("libc", LIBCS)
def test_malloc_gets_nearly_all_of_the_quota_and_then_fails(machine, libc):
    status, output, log = machine.logged(f"{enclave(f'limits-{libc}')} memory")
    assert (status, log) == (0, []), output
    got, quota = map(int, re.search(r"(\d+) of (\d+) MiB", output).groups())
    assert quota == 24
    assert quota - 3 <= got < quota


def test_a_page_beyond_the_quota_kills_the_program_and_says_why(machine):
    status, _, log = machine.logged(f"{enclave('limits-musl')} overcommit")
    assert status == 128 + signal.SIGKILL
    assert len(log) == 1
    assert log[0].startswith("out of memory with 2")


def test_a_call_times_out_as_signed_or_as_the_program_asks(machine):
    status, output = machine.shell(f"{enclave('timed')} timeouts")
    assert status == 0, output
    waited_ms = dict(re.findall(r"(\w+): (-?\d+) ms", output))
    assert 70 <= int(waited_ms["signed"]) < 80
    assert 30 <= int(waited_ms["own"]) < 40
    assert 30 <= int(waited_ms["restarted"]) < 40


def test_alarms_keep_time_while_linux_answers_nothing(machine):
    stall = "kill -STOP $!; sleep 2; kill -CONT $!"
    status, output = machine.shell(when_it_speaks(f"{enclave('limits-musl')} without-linux", stall))
    assert status == 0, output
    assert 100 <= int(re.search(r"ten alarms: (\d+) ms", output)[1]) <= 110


@pytest.mark.nightly
def test_threads_on_two_cores_at_once(tmp_path):
    names = [f"{name}-{libc}" for name in ("threads", "signals") for libc in LIBCS]
    with booted(tmp_path, names, cores=(0, 1), clock="realtime") as machine:
        for name in names * 2:
            assert_alike(machine, name)
