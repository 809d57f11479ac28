"""Runs a shell line twice in one guest: with its stock programs as processes, and as enclaves."""

import hashlib
import io
import random
import re
import signal
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bulkhead.build import coreutils, debian
from bulkhead.build.static import static_image
from bulkhead.build.system import Extras, build_system
from bulkhead.experiments.enclave_log import EnclaveLog
from bulkhead.experiments.guest_files import gather, put
from bulkhead.experiments.stock import ENCLAVE, stock_rules
from bulkhead.rig import hatch
from bulkhead.rig.guest import boot
from bulkhead.rig.hatch import Captured, Hatch, Job
from bulkhead.rig.recording import TRACE, open_trace

HERE = Path(__file__).parent
LARGE_BYTES = 100_000_000

_LIMIT_S = 600  # of guest time
_SHOWN_BYTES = 4096
_GIVEN_TIMES = range(10**9, 11 * 10**8)  # from 2001 to 2004; any other is the time of the run
_USE = re.compile(r"\b(box|gnu) (\S+)")
_STARTS = {
    "process": 'start() ( name=$1; shift; exec -a "$name" "$STOCK/$name" "$@" )',
    "enclave": 'start() ( name=$1; shift; exec bulkhead-proxy run "$STOCK/$name.img" "$@" )',
}
_SCRIPT = """set -o pipefail
{start}
gnu() {{ start "$@"; }}
box() {{ start busybox "$@"; }}
cp -a /fixture /work && cd /work && touch -hr empty tree/link dangling loop || exit 99
{line}"""


@dataclass(frozen=True)
class Case:
    line: str
    fails: bool

    @property
    def program(self) -> str:
        """The first that it uses."""
        return _USE.findall(self.line)[0][1]


def read_cases(name: str) -> dict[str, list[Case]]:
    """By program. `box APPLET` is BusyBox's, `gnu NAME` is GNU's, and a line with `!` must fail."""
    cases: dict[str, list[Case]] = {}
    for line in (HERE / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            case = Case(line.removeprefix("! "), line.startswith("! "))
            cases.setdefault(case.program, []).append(case)
    return cases


@dataclass(frozen=True)
class Outcome:
    status: int
    output: bytes | str
    errors: bytes | str
    files: dict[str, tuple[object, ...]]  # all that is in the working folder afterwards
    starts: int = field(compare=False)  # of enclaves
    log: tuple[str, ...] = field(compare=False)


def _brief(data: bytes) -> bytes | str:
    if len(data) <= _SHOWN_BYTES:
        return bytes(data)
    return f"{len(data):,} bytes, {hashlib.sha256(data).hexdigest()}"


def _described(archive: bytes) -> Iterator[tuple[str, tuple[object, ...]]]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for each in tar:
            content = _brief(tar.extractfile(each).read()) if each.isreg() else each.linkname
            time = each.mtime if each.mtime in _GIVEN_TIMES else None
            yield each.name, (each.type, oct(each.mode), each.uid, each.gid, time, content)


def text_of(size_bytes: int) -> bytes:
    """Like a server's log: lines in no order, no two alike, that compress to about a quarter."""
    chance = random.Random(size_bytes)
    words = [chance.randbytes(chance.randint(2, 5)).hex() for _ in range(60)]
    phrases = [" ".join(chance.choices(words, k=chance.randint(8, 20))) for _ in range(300)]
    text = bytearray()
    while len(text) < size_bytes:
        text += f"{chance.getrandbits(40):013} {chance.choice(phrases)}\n".encode()
    return bytes(text[:size_bytes])


class Twins:
    def __init__(self, opened: Hatch, folder: Path, log: EnclaveLog, lines: list[str]) -> None:
        self._hatch, self._folder, self._log, self._lines = opened, folder, log, lines
        self._installed: set[str] = set()

    def shell(self, script: str, given: bytes = b"") -> bytes:
        status, streams = self._run(script, given)
        assert status == 0, streams.errors
        return bytes(streams.output)

    def outcome(self, line: str, form: str) -> Outcome:
        for kind, name in _USE.findall(line):
            self._install("busybox" if kind == "box" else name)
        earlier = self._log.starts
        self._lines.clear()
        status, streams = self._run(_SCRIPT.format(start=_STARTS[form], line=line))
        files = dict(_described(self.shell("tar c -C /work . && rm -rf /work")))
        self._log.show()
        output, errors = _brief(streams.output), _brief(streams.errors)
        starts = self._log.starts - earlier
        return Outcome(status, output, errors, files, starts, tuple(self._lines))

    def differences(self, case: Case) -> Iterator[str]:
        process, enclave = (self.outcome(case.line, form) for form in _STARTS)
        # 99 is the script's own failure, and the shell has 127 for what it cannot find.
        if bool(process.status) != case.fails or process.status in (99, 127):
            yield f"as a process it gives {process.status}, {process.errors!r}"
        if process.starts or enclave.starts < len(_USE.findall(case.line)):
            yield f"{process.starts} and then {enclave.starts} enclaves started"
        for name in ("status", "output", "errors"):
            if getattr(process, name) != getattr(enclave, name):
                yield f"{name}: {getattr(process, name)!r} became {getattr(enclave, name)!r}"
        for name in sorted(process.files.keys() | enclave.files.keys()):
            if process.files.get(name) != enclave.files.get(name):
                yield f"{name}: {process.files.get(name)} became {enclave.files.get(name)}"
        if process != enclave:
            yield from (f"logged: {line}" for line in enclave.log)

    def _install(self, name: str) -> None:
        if name in self._installed:
            return
        box = name == "busybox"
        source = debian.unpacked("busybox-static") / "bin" if box else coreutils.programs()
        binary, image = self._folder / name, self._folder / f"{name}.img"
        binary.symlink_to(source / name)
        image.write_bytes(static_image(stock_rules(), ENCLAVE, source / name))
        put(self._hatch, gather([binary, image], self._folder))
        image.unlink()
        self._installed.add(name)

    def _run(self, script: str, given: bytes = b"") -> tuple[int, Captured]:
        guest, streams = self._hatch.guest, Captured([given])
        until_s = guest.now_s + _LIMIT_S

        def on_turn() -> None:
            if guest.now_s > until_s:
                self._hatch.signal(signal.SIGKILL)

        variables = ("PATH=/bin", f"STOCK={self._folder}")
        job = Job("/bin/busybox", ("sh", "-c", script), environment=variables)
        return self._hatch.run(job, streams, on_turn), streams


@contextmanager
def twins_in(folder: Path) -> Iterator[Twins]:
    """Under the rules of `bulkhead exec`."""
    rules, lines = stock_rules(), []
    extras = Extras(linux_programs=[hatch.PROGRAM], linux_modules=[hatch.MODULE], bulk_ram=True)
    (folder / "programs").mkdir()
    with boot(build_system(rules, extras), folder) as guest, open_trace(folder / TRACE) as trace:
        log = EnclaveLog(guest, trace, rules.to_json(), ENCLAVE, lines.append)
        twins = Twins(Hatch(guest), folder / "programs", log, lines)
        twins.shell((HERE / "fixture.sh").read_text(encoding="utf-8"), text_of(300_000))
        yield twins
