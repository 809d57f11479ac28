"""The firmware's end of the link, built for the host, against the rig's."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import cffi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.abi import abi
from bulkhead.build.cache import cached
from bulkhead.build.image import Identity
from bulkhead.build.tools import run
from bulkhead.errors import RigError
from bulkhead.paths import FIRMWARE
from bulkhead.rig import board as rig_board
from bulkhead.rig.board import BoardMachine
from bulkhead.rig.guest import boot
from bulkhead.rig.link import Frame, FrameReader, await_hello
from bulkhead.rig.machine import Traits
from bulkhead.rig.recording import record_layout
from bulkhead.rules import RPI4, Wiring

from .hosted import HERE

IDENTITY = Identity("ab" * 32, 0xC0DBC0DB)
SYSTEM = SimpleNamespace(identity=IDENTITY, wiring=Wiring(link_uart=0), symbols={}, platform=RPI4)
POWER_ON_TICKS = 7_000_000
AUX, SHELL = 2, 3
NOTE, RUN = abi()["BH_EVENT_NOTE"], abi()["BH_EVENT_RUN"]
QUICK = settings(max_examples=25, derandomize=True, deadline=None)

ffi = cffi.FFI()
ffi.cdef("""
    extern char window[1];
    extern uint64_t now_ticks;
    void switch_on(const char *hello);
    size_t exchange(const char *, size_t, char *, size_t);
    void link_note_traffic(unsigned, size_t, size_t);
    void link_report_stop(const char *);
    size_t wires_read(unsigned, char *, size_t);
    size_t wires_write(unsigned, const char *, size_t);
""")


@pytest.fixture(scope="module")
def firmware():
    sources = [FIRMWARE / f"kernel/drivers/{name}.c" for name in ("frame", "link", "wires")]
    command = ["gcc", "-O1", "-shared", "-fPIC", f"-I{FIRMWARE}", f"-I{FIRMWARE}/kernel/arch/host"]
    command += [HERE / "link_board.c", *sources, "-o"]
    inputs = [*map(str, command), HERE / "link_board.c", FIRMWARE / "abi", FIRMWARE / "kernel"]
    return ffi.dlopen(str(cached("hosted", inputs, lambda to: run([*command, to / "so"])) / "so"))


class Board:
    """Each read is 5 ms on a line that carries 1,500 bytes in that time."""

    def __init__(self, firmware):
        self.firmware, self._heard = firmware, b""
        self.garble_next = self.drop_next_write = False
        memory = ffi.buffer(firmware.window, abi().sizeof("bh_trace_window"))
        self.rings = abi().view("bh_trace_window", memory).rings
        firmware.now_ticks = POWER_ON_TICKS
        self.switch_on()

    def switch_on(self):
        hello = {"build": list(bytes.fromhex(IDENTITY.build)), "checksum": IDENTITY.checksum}
        self.firmware.switch_on(abi().pack("bh_hello", hello | {"serial_number": b"10000000cafe"}))

    def write(self, data):
        self._heard += b"" if self.drop_next_write else data
        self.drop_next_write = False
        return len(data)

    def read(self):
        self.firmware.now_ticks += 5000
        line, heard, self._heard = ffi.new("char[1500]"), self._heard, b""
        sent = bytearray(ffi.unpack(line, self.firmware.exchange(heard, len(heard), line, 1500)))
        if self.garble_next:
            sent[5] ^= 1
        self.garble_next = False
        return bytes(sent)

    def record(self, partition, event, a=0, b=0, c=0):
        ring = self.rings[0][partition]
        fields = [self.firmware.now_ticks, event, 0, partition, 0, a, b, c]
        ring.records[ring.head % abi()["BH_TRACE_RECORDS"]] = fields
        ring.head += 1

    def received(self, wire):
        data = ffi.new("char[8192]")
        return ffi.unpack(data, self.firmware.wires_read(wire, data, len(data)))


SILENT = SimpleNamespace(read=lambda: b"", write=len)


def started(firmware):
    board = Board(firmware)
    machine = BoardMachine(board, SILENT, {}, SYSTEM)
    assert machine.next_turn(5) == 0
    return board, machine


def turns(machine, count):
    for _ in range(count):
        machine.next_turn(5)


def records_of(output):
    return np.frombuffer(output.records, record_layout())


def test_a_board_says_who_it_is_and_waits(firmware):
    board = Board(firmware)
    for _ in range(2):
        hello = await_hello(board, 5)
        assert (hello.identity, hello.serial_number) == (IDENTITY, "10000000cafe")
        assert not hello.started


def test_another_build_is_not_started(firmware):
    board = Board(firmware)
    other = SimpleNamespace(identity=Identity(IDENTITY.build, 1), wiring=SYSTEM.wiring)
    with pytest.raises(RigError, match=r"checksum c0dbc0db\), not .*checksum 00000001"):
        BoardMachine(board, SILENT, {}, other)
    assert not await_hello(board, 5).started


def test_a_board_that_has_run_is_not_taken_for_a_fresh_one(firmware):
    board, _ = started(firmware)
    with pytest.raises(RigError, match="started already"):
        BoardMachine(board, SILENT, {}, SYSTEM)


@pytest.mark.parametrize(("noise", "cause"), [(b"", "was silent"), (b"\xff\xc0", "baud rate")])
def test_silence_and_noise_are_told_apart(noise, cause):
    with pytest.raises(RigError, match=cause):
        await_hello(SimpleNamespace(read=lambda: noise), 0.05)


@QUICK
@given(st.binary(max_size=2000), st.binary(max_size=2000))
def test_any_bytes_cross_both_ways(firmware, down, up):
    board, machine = started(firmware)
    down, up = down + b"\xc0\xdb\xdc\xdd", up + b"\xdb\xdd\xdb\xdc\xc0"
    assert machine.write(AUX, down) == len(down)
    assert firmware.wires_write(SHELL, up, len(up)) == len(up)
    turns(machine, 6)
    assert board.received(AUX) == down
    assert machine.collect(ending=False).wires == (b"", b"", b"", up)


@QUICK
@given(st.lists(st.tuples(st.integers(0, 7), *[st.integers(0, 2**64 - 1)] * 2), max_size=200))
def test_every_record_arrives_whole_and_in_its_rings_order(firmware, notes):
    board, machine = started(firmware)
    for number, (partition, b, c) in enumerate(notes):
        board.record(partition, NOTE, number, b, c)
    turns(machine, 1)
    rows = records_of(machine.collect(ending=True))
    rows = rows[np.argsort(rows["partition"], kind="stable")]
    due = sorted((partition, number, b, c) for number, (partition, b, c) in enumerate(notes))
    assert rows[["partition", "a", "b", "c"]].tolist() == due
    assert machine.metrics()["untraced_ms"] == 0


def test_times_count_from_the_start_and_other_values_stay(firmware):
    board, machine = started(firmware)
    start_ticks = firmware.now_ticks
    turns(machine, 2)
    board.record(0, RUN, 1, start_ticks + 30, start_ticks + 40)
    board.record(0, NOTE, 1, start_ticks + 30)
    assert machine.next_turn(5) == 0.015
    rows = records_of(machine.collect(ending=True))[["ticks", "b", "c"]].tolist()
    assert rows == [(10_000, 30, 40), (10_000, start_ticks + 30, 0)]


def test_a_flood_holds_up_neither_another_partition_nor_a_wire(firmware):
    board, machine = started(firmware)
    for number in range(4000):
        board.record(0, NOTE, number, number % 256 * 0x0101010101010101)
    firmware.wires_write(SHELL, bytes(8000), 8000)
    board.record(5, NOTE)
    firmware.wires_write(AUX, b"urgent", 6)
    turns(machine, 2)
    output = machine.collect(ending=False)
    assert 5 in records_of(output)["partition"]
    assert len(records_of(output)) < 200
    assert output.wires[AUX] == b"urgent"
    assert machine.metrics()["untraced_ms"] > 0


def test_a_wire_waits_behind_a_flood_for_little_of_the_line(firmware):
    step_bytes, waits_bytes = 30, []  # 0.1 ms at 3,000,000 baud
    line = ffi.new("char[]", step_bytes)

    def carried():
        firmware.now_ticks += 100
        return ffi.unpack(line, firmware.exchange(b"", 0, line, step_bytes))

    for phase in range(0, 400, 3):
        board, _ = started(firmware)
        for number in range(1500):
            board.record(0, NOTE, number, number % 256 * 0x0101010101010101)
        firmware.wires_write(SHELL, bytes(8000), 8000)
        for _ in range(phase):
            carried()
        firmware.wires_write(AUX, b"urgent", 6)
        heard = b"".join(carried() for _ in range(300))
        waits_bytes.append(heard.index(b"urgent"))
    print(f"At most {max(waits_bytes):,} bytes went first")
    assert max(waits_bytes) < 1000


def test_a_garbled_frame_from_the_board_is_a_rig_fault(firmware):
    board, machine = started(firmware)
    board.garble_next = True
    with pytest.raises(RigError, match="lost a frame from the board"):
        turns(machine, 3)


def test_a_lost_frame_to_the_board_is_a_rig_fault(firmware):
    board, machine = started(firmware)
    board.drop_next_write = True
    with pytest.raises(RigError, match="lost a frame to the board"):
        turns(machine, 3)


def test_a_reset_is_a_rig_fault(firmware):
    board, machine = started(firmware)
    board.switch_on()
    with pytest.raises(RigError, match="has been reset"):
        turns(machine, 3)


def test_a_rig_that_falls_behind_is_measured_by_the_board(firmware):
    _, machine = started(firmware)
    turns(machine, 3)
    assert machine.metrics()["rig_lag_ms"] == 5
    firmware.now_ticks += 300_000
    turns(machine, 3)
    assert machine.metrics()["rig_lag_ms"] == 305
    firmware.now_ticks += 900_000
    machine.collect(ending=True)
    assert machine.metrics()["rig_lag_ms"] == 305


def test_a_crash_comes_after_the_trace(firmware):
    board, machine = started(firmware)
    for number in range(2000):
        board.record(1, NOTE, number)
    board.rings[0][1].dropped, board.rings[2][1].dropped = 3, 4
    firmware.link_report_stop(reason := ffi.new("char[]", b"it broke"))
    while not machine.death():
        machine.next_turn(5)
    assert len(records_of(machine.collect(ending=False))) == 2000
    assert (machine.window.crash, machine.window.dropped()[1]) == (ffi.string(reason).decode(), 7)


def test_the_end_of_a_trace_that_never_comes_is_counted(firmware, monkeypatch):
    monkeypatch.setattr(rig_board, "_ENDING_PATIENCE_S", 0.01)
    board, machine = started(firmware)
    for number in range(4000):
        board.record(0, NOTE, number)
    turns(machine, 4)
    board.read = SILENT.read
    machine.collect(ending=True)
    assert machine.metrics()["untraced_ms"] == 20


@QUICK
@given(st.binary(max_size=900), st.binary(max_size=300), st.integers(1, 50))
def test_the_reader_finds_a_frame_after_any_noise_in_any_pieces(noise, payload, step):
    frame, reader = Frame("WIRE", 9, payload), FrameReader()
    line = noise + b"\xc0" + frame.packed()
    found = [each for at in range(0, len(line), step) for each in reader.feed(line[at : at + step])]
    assert found == [frame]


def test_a_count_of_dropped_records_that_never_comes_is_missing_trace(firmware, monkeypatch):
    monkeypatch.setattr(rig_board, "_ENDING_PATIENCE_S", 0.01)
    board, machine = started(firmware)
    turns(machine, 4)
    board.read = SILENT.read
    machine.collect(ending=True)
    assert machine.metrics()["untraced_ms"] == 20


@contextmanager
def guest_on(board, folder):
    machine = nullcontext(BoardMachine(board, SILENT, {}, SYSTEM))
    target = SimpleNamespace(start=lambda *_: machine, traits=Traits("board"))
    with boot(SYSTEM, folder, "realtime", target) as guest:
        yield guest


def test_what_is_sent_before_the_start_waits_for_it(firmware, tmp_path):
    with guest_on(board := Board(firmware), tmp_path) as guest:
        guest.send("aux", b"early")
        guest.run_for(0.05)
    assert board.received(AUX) == b"early"


def test_a_power_off_is_known_behind_any_backlog(firmware, tmp_path):
    with guest_on(board := Board(firmware), tmp_path) as guest:
        guest.step()
        board.record(0, abi()["BH_EVENT_POWER"], a=1)
        for number in range(3000):
            board.record(1, NOTE, number)
        firmware.link_report_stop(no_crash := ffi.new("char[]", b""))
        guest.run_for(1)
    assert guest.powered_off
    assert guest.window.crash == ffi.string(no_crash).decode()


@pytest.mark.parametrize("cut", ["to", "from", None])
def test_a_dead_wire_to_a_devices_own_uart_is_a_rig_fault(firmware, cut):
    port = SimpleNamespace(read=lambda: b"" if cut == "from" else b"scan", write=len)
    machine = BoardMachine(Board(firmware), SILENT, {"aux": port}, SYSTEM)
    machine.next_turn(5)
    machine.write(AUX, b"points")
    firmware.link_note_traffic(AUX, 0 if cut == "to" else 6, 4)
    firmware.link_note_traffic(SHELL, 1, 1)
    assert machine.collect(ending=False).wires[AUX] == port.read()
    with pytest.raises(RigError, match=f"aux wire {cut} the board") if cut else nullcontext():
        turns(machine, 500)
