"""Runs one stock Linux program in a guest, with this process's streams as its own."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bulkhead.build.system import Extras
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.checkpoint import Checkpoints, marked_on_failure
from bulkhead.experiments.conduct import save_tables
from bulkhead.experiments.enclave_log import EnclaveLog
from bulkhead.experiments.experiment import Built, Experiment, prepare
from bulkhead.experiments.guest_files import Entry, gather, put
from bulkhead.experiments.stock import ENCLAVE, stock_rules_file
from bulkhead.results.run import Run
from bulkhead.rig import hatch
from bulkhead.rig.guest import Guest, boot
from bulkhead.rig.hatch import Hatch, Job
from bulkhead.rig.host_streams import HostStreams
from bulkhead.rig.recording import TRACE, open_trace
from bulkhead.rules import LINUX, Program, Rules
from bulkhead.rules.executable import read_payload

OUT_OF_TIME = 124  # as timeout(1) has it
OUTPUT_FILE = "stdout"

_AS_PROCESS = "lib/bulkhead/stock"


@dataclass(frozen=True)
class Command:
    binary: Path
    arguments: Sequence[str]  # from argv[0]
    environment: Sequence[str] = ()
    files: Sequence[Path] = ()
    limit_s: float | None = None  # of the host's time, from the program's start
    keeps_output: bool = False  # in the run's folder, and not on our standard output


@dataclass(frozen=True)
class _Execution(Experiment):
    @property
    def label(self) -> str:
        return f"exec-{self.system}"


class _OutOfTimeError(Exception):
    pass


def execute(command: Command, setting: Experiment, say: Callable[[str], None]) -> Run:
    """`say` gets the enclave's log lines. The run's metrics have its `exit_status`."""
    read_payload(command.binary)
    folder = Path.cwd()
    entries = gather(command.files, folder, left_out=setting.runs)
    rules_file = setting.rules or stock_rules_file(cores=setting.cores or 1)
    experiment = replace(_Execution(**vars(setting)), rules=rules_file)
    rules, enclave = _with_binary(experiment.written_rules(), command, rules_file)
    variables = {each.partition("=")[0]: each for each in ("PATH=/bin", *command.environment)}
    job = Job(f"/{_AS_PROCESS}", command.arguments, str(folder), tuple(variables.values()))
    extras = Extras(linux_programs=[hatch.PROGRAM], linux_modules=[hatch.MODULE], bulk_ram=True)
    if experiment.system == "linux":
        job = _as_signed(job, rules, enclave)
        extras = replace(extras, linux_files={_AS_PROCESS: command.binary.read_bytes()})
    else:
        start = ("bulkhead-proxy", "run", f"/lib/bulkhead/{enclave}.img")
        job = replace(job, path="/bin/bulkhead-proxy", arguments=(*start, *command.arguments[1:]))
    job.text()
    system = experiment.build_system(rules, extras)

    run = prepare(Built(experiment, rules, rules, system, None)).run.saved(kind="exec")
    checkpoints = Checkpoints(run, None)
    with marked_on_failure(run.folder), ExitStack() as stack:
        output = None
        if command.keeps_output:
            output = stack.enter_context((run.folder / OUTPUT_FILE).open("wb")).fileno()
        try:
            with boot(system, run.folder, experiment.clock, experiment.target) as guest:
                trace = stack.enter_context(open_trace(run.folder / TRACE))
                log = EnclaveLog(guest, trace, run.record.rules, enclave, say)
                status = _conduct(guest, entries, job, HostStreams(output), command.limit_s, log)
        except KeyboardInterrupt:
            raise RigError("interrupted") from None
        log.show()
        run = checkpoints.save(guest, None)
        save_tables(run)
        if experiment.system != "linux" and status is not None and not log.starts:
            raise guest.failure(f"the enclave '{enclave}' did not start")
    exit_status, sentence = _ending(status, command.limit_s)
    if status is None:
        say(sentence)
    metrics = run.record.metrics | {"exit_status": exit_status}
    return run.saved(complete=True, verdict="none", sentence=sentence, metrics=metrics)


def _as_signed(job: Job, rules: Rules, enclave: str) -> Job:
    """A process gets the arguments and environment that the enclave would."""
    [signed] = (each.static for each in rules.programs if each.name == enclave and each.static)
    if signed.arguments is not None:
        job = replace(job, arguments=(signed.name, *signed.arguments))
    return job if signed.environment is None else replace(job, environment=signed.environment)


def _with_binary(rules: Rules, command: Command, path: Path) -> tuple[Rules, str]:
    """The binary takes the place of that of one static enclave, whose name comes second."""
    able = {each.name: each for each in rules.programs if each.static and LINUX in each.started_by}
    if len(able) != 1 and ENCLAVE not in able:
        raise InputError(
            f"exec needs one enclave with 'static' that {LINUX} may start, or else one called"
            f" '{ENCLAVE}', and these rules have {', '.join(able) or 'none'}",
            path,
        )
    name = ENCLAVE if ENCLAVE in able else next(iter(able))

    def changed(program: Program) -> Program:
        if program.name != name or not program.static:
            return program
        static = replace(
            program.static,
            binary=command.binary.absolute(),
            name=command.arguments[0],
            arguments=None if command.arguments[1:] else program.static.arguments,
            environment=None if command.environment else program.static.environment,
        )
        return replace(program, static=static)

    return replace(rules, programs=tuple(map(changed, rules.programs))), name


def _conduct(
    guest: Guest,
    entries: Sequence[Entry],
    job: Job,
    streams: HostStreams,
    limit_s: float | None,
    log: EnclaveLog,
) -> int | None:
    """As `Hatch.run`, or None if the time ran out."""
    opened = Hatch(guest)
    put(opened, entries)
    began = time.monotonic()

    def on_turn() -> None:
        log.turn()
        if limit_s is not None and time.monotonic() - began > limit_s:
            raise _OutOfTimeError

    try:
        with _passing_signals(opened):
            status = opened.run(streams.shaped(job), streams, on_turn)
    except _OutOfTimeError:
        return None
    guest.step()  # for the last of the trace
    return status


@contextmanager
def _passing_signals(opened: Hatch) -> Iterator[None]:
    """The first is the program's, and a second ends the guest."""
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def forward(number: int, _frame: object) -> None:
        opened.signal(number)
        restore()

    for number in earlier:
        signal.signal(number, forward)
    try:
        yield
    finally:
        restore()


def _ending(status: int | None, limit_s: float | None) -> tuple[int, str]:
    if status is None:
        return OUT_OF_TIME, f"The program was stopped at its limit of {limit_s:g} s."
    if status < 0:
        return 128 - status, f"The program was ended by signal {-status}."
    return status, f"The program exited with status {status}."
