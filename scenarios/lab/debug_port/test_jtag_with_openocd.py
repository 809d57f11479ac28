"""The farm's JTAG against real OpenOCD, the simulated debug port and tiny guests."""

import json
import random
import socket
import struct
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bulkhead import abi
from bulkhead.build.tools import CROSS_PREFIX, run
from bulkhead.errors import InputError, RigError
from bulkhead.farm import jtag, openocd, postmortem
from bulkhead.farm.job import Job, LeaseProof
from bulkhead.farm.lease import LeaseLostError
from bulkhead.farm.model import Probe
from bulkhead.farm.tcl import CommandError, quote
from bulkhead.stored import read_stored

LAYOUT = abi.board("rpi4")
NO_RAM = 0x90000000


@cache
def worlds():
    with TemporaryDirectory() as folder:
        run([f"{CROSS_PREFIX}gcc", "-c", Path(__file__).with_name("worlds.S")], Path(folder))
        run([f"{CROSS_PREFIX}objcopy", "-O", "binary", "worlds.o"], Path(folder))
        return Path(folder, "worlds.o").read_bytes()


def parked(serial_number="10000000a1b2c3d4", tree_address=LAYOUT["BOARD_GPU_TREE"]):
    """Memory as the GPU leaves it, from the card of a board that boots by JTAG."""
    handoff = struct.pack("<4I", 0, 0, tree_address, LAYOUT["BOARD_LINUX_ENTRY"])
    tree = run(["dtc"], input=b'/dts-v1/; / { serial-number = "%s"; };' % serial_number.encode())
    return {0: jtag.park_stub()[:-16] + handoff, tree_address: tree}


@pytest.fixture
def port(pi):
    board = pi.board()
    with openocd.tcl_port(board.lab_host, board.jtag) as port:
        yield port


def test_text_stays_text_and_a_result_may_be_empty(port):
    for text in ("", "a b", "[shutdown]", "$x", '"', "}{", "\\", "a\\\nb;#", "%s", "é\t{*}"):
        assert port.call("set", "text", text) == text
    assert port.call("string", "length", "a\x1ab") == "3"
    assert port.call("set", "text", "a\x1ab") == "a?b"


def test_a_failure_has_its_cause_and_spoils_no_later_command(port):
    with pytest.raises(CommandError, match='invalid command name "halted"'):
        port.call("halted")
    with pytest.raises(CommandError, match="Target: cpu9 is unknown"):
        port.call("targets", "cpu9")
    with pytest.raises(ValueError, match="too long"):
        port.call("set", "text", "x" * (4 << 20))
    assert port.call("set", "text", "1 fine") == "1 fine"


def test_a_late_reply_is_never_taken_for_the_next(port):
    port.patience_s = 0.1
    with pytest.raises(RigError, match=r"did not answer `sleep 1000` in 0\.1 s"):
        port.call("sleep", "1000")
    with pytest.raises(RigError, match="hung up"):
        port.call("version")


@pytest.mark.parametrize(
    ("probe", "error", "cause"),
    [
        (None, InputError, "pi has no board_jtag"),
        ({"scripts": ["no [such].cfg"]}, RigError, r"on here: .*Can't find no \[such\]\.cfg$"),
    ],
)
def test_a_wrong_probe_is_named_at_once(pi, probe, error, cause):
    board = pi.board(jtag=probe, boot_s=3600)
    with pytest.raises(error, match=cause), openocd.halt_after_power_on(board):
        pass


def test_a_board_with_no_power_is_a_rig_fault(pi, tmp_path):
    with pytest.raises(RigError, match=r"pi does not answer on JTAG: .*all ones"):
        postmortem.take(pi.board(), tmp_path)
    with pytest.raises(RigError, match="pi does not answer on JTAG"):
        jtag.load(pi.board(boot_s=0.3), {"bulkhead.bin": worlds()})


def test_memory_is_loaded_verified_and_read_until_the_power_goes(pi):
    data = random.Random(1).randbytes(40_000)
    pi.turn_on(parked() | {0x100000: data[:2000]})
    with openocd.halt_after_power_on(pi.board()) as halted:
        assert [place.level for place in halted.values()] == [3] * 4
        cores = list(halted)
        assert cores[2].read(0x100000, 2000) == data[:2000]
        cores[0].load(0x2004, data)
        cores[1].verify(0x2004, data)

        cores[0].load(0xB000, bytes([data[0xB000 - 0x2004] ^ 1, 0, 0, 0]))
        with pytest.raises(RigError, match="memory at 0xb000 holds"):
            cores[1].verify(0x2004, data)
        with pytest.raises(CommandError, match="abort occurred"):
            cores[0].read(NO_RAM, 8)
        with pytest.raises(CommandError, match="abort occurred"):
            cores[0].load(NO_RAM, bytes(8))
        cores[0].verify(0x100000, data[:2000])

        cores[0].load(0x1000, bytes.fromhex("00000014"))  # b .
        cores[3].aim(0x1000)
        cores[3].resume()
        assert cores[3].halt().pc == 0x1000
        cores[3].resume()
        with pytest.raises(CommandError, match="not halted"):
            cores[3].read(0, 4)
        pi.turn_off()
        with pytest.raises(CommandError):
            cores[0].read(0, 4)


def test_a_build_replaces_the_stub_but_not_the_hand_off_and_starts_on_every_core(pi):
    memory = parked()
    pi.turn_on(memory)
    jtag.load(pi.board(), {"bulkhead.bin": worlds() + b"odd"})
    assert pi.said(4) == "0123"
    with openocd.attach(pi.board()) as cores:
        cores[2].halt()
        assert cores[2].read(0xF0, 16) == memory[0][0xF0:]
        assert cores[2].read(len(worlds()), 4) == b"odd\0"


def test_a_build_that_does_not_read_back_is_not_started(pi, monkeypatch):
    load = openocd.Core.load
    monkeypatch.setattr(openocd.Core, "load", lambda core, at, data: load(core, at, data[:-4]))
    pi.turn_on(parked())
    with pytest.raises(RigError, match="memory at 0x140 holds 0x00, not the 0x6c"):
        jtag.load(pi.board(), {"bulkhead.bin": worlds() + b"last"})
    assert pi.said(0) == ""


@pytest.mark.parametrize(("checks", "is_written"), [(1, False), (2, True)])
def test_a_load_goes_no_further_once_the_lease_is_lost(pi, tmp_path, checks, is_written):
    job = Job.model_construct(board=pi.board(), lease=LeaseProof(folder=str(tmp_path), token="us"))
    tokens = iter(["us"] * checks + ["them"])

    def check():
        (tmp_path / "holder.json").write_text(json.dumps({"token": next(tokens)}))
        job.check_lease()

    pi.turn_on(parked())
    with openocd.halt_after_power_on(job.board):
        pass  # so that the load needs no second try
    with pytest.raises(LeaseLostError):
        jtag.load(job.board, {"bulkhead.bin": worlds()}, check)
    with openocd.attach(job.board) as cores:
        assert all(core.halt().pc < 8 for core in cores)
        assert (cores[0].read(0, 8) == worlds()[:8]) == is_written


@pytest.mark.parametrize(
    ("memory", "cause"),
    [
        (lambda: parked("10000000deadbeef"), "serial number 10000000deadbeef, not 10000000a1b2"),
        (lambda: parked(tree_address=0x2EFF0000), "no device tree at 0x5800000; write the files"),
        (lambda: parked() | {0: bytes.fromhex("00000014")}, "not parked, .* at 0x0 in EL3"),
    ],
)
def test_nothing_is_loaded_into_another_board_or_over_another_stub(pi, memory, cause):
    pi.turn_on(memory())
    with pytest.raises(RigError, match=cause):
        jtag.load(pi.board(), {"bulkhead.bin": worlds()})
    with openocd.attach(pi.board()) as cores:
        cores[0].halt()
        cores[0].verify(0, memory()[0])


@pytest.mark.parametrize("is_smp", [0, 1])
def test_a_labs_own_openocd_is_used_across_power_cycles(pi, is_smp):
    with socket.create_server(("127.0.0.1", 0)) as free:
        number = free.getsockname()[1]
    board = pi.board(jtag=Probe(tcl_port=number))
    with pytest.raises(RigError, match=f"no OpenOCD is at port {number} of here"):
        jtag.load(board, {"bulkhead.bin": worlds()})

    pi.turn_on({0: worlds()})
    pi.said(4)
    settings = f"bindto 127.0.0.1; tcl_port {number}; gdb_port disabled; telnet_port disabled"
    command = ["openocd", "-c", f"{settings}; set USE_SMP {is_smp}"]
    command += ["-c", f"source {quote(str(pi.script))}", "-f", "board/rpi4b.cfg"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert any("for tcl connections" in line for line in daemon.stderr)
            with openocd.attach(board) as cores:
                assert [core.halt().level for core in cores] == [1, 0, 3, 2]
            pi.turn_on(parked())
            jtag.load(board, {"bulkhead.bin": worlds()})
            assert pi.said(4) == "0123"
        finally:
            daemon.kill()


def test_the_card_has_the_stub_in_place_of_a_build():
    files = {"config.txt": b"a=1\narmstub=bulkhead.bin\nb=2\n", "bulkhead.bin": b"", "Image": b"I"}
    assert jtag.card_files(files) == {
        "config.txt": b"a=1\narmstub=park.bin\nb=2\n",
        "park.bin": jtag.park_stub(),
        "Image": b"I",
    }
    assert jtag.park_stub()[LAYOUT["BOARD_HANDOFF_MAGIC"] :] == struct.pack("<I12x", 0x5AFE570B)


def trace_window():
    """Its bytes, and those of the records that are unsent."""
    headers = abi.abi()
    memory = bytearray(headers.sizeof("bh_trace_window"))
    window = headers.view("bh_trace_window", memory)
    window.version, window.ticks_per_second = headers["BH_TRACE_VERSION"], 54_000_000
    window.crash = b"no pages\xff"
    capacity, unsent = headers["BH_TRACE_RECORDS"], b""
    for (core, partition), (tail, head) in {
        (0, 1): (3 * capacity - 2, 3 * capacity + 3),
        (1, 0): (9, 9),
        (3, 7): (5, 7),
    }.items():
        ring = window.rings[core][partition]
        ring.tail, ring.head = tail, head
        for count in range(tail - 2, head + 2):
            ring.records[count % capacity].ticks = count
            unsent += headers.pack("bh_record", {"ticks": count}) * (tail <= count < head)
    window.rings[1][0].dropped = 4
    window.rings[2][2].head = 1 << 40
    return bytes(memory), unsent


def test_a_post_mortem_saves_the_crash_each_core_and_only_what_was_not_sent(pi, tmp_path):
    window, unsent = trace_window()
    pi.turn_on({0: worlds(), LAYOUT["BOARD_TRACE"]: window})
    pi.said(4)
    found = postmortem.take(pi.board(), tmp_path)

    assert found == read_stored(tmp_path / postmortem.RECORD, postmortem.PostMortem, 1)
    assert '"lr": "0x130"' in (tmp_path / postmortem.RECORD).read_text()
    assert (tmp_path / postmortem.TRACE).read_bytes() == unsent
    assert [(it.pc & ~0xF, it.lr, it.level, it.is_secure) for it in found.cores] == [
        (0x100, 0x100, 1, False),
        (0x110, 0x110, 0, True),
        (0x120, 0x120, 3, True),
        (0x130, 0x130, 2, False),
    ]
    assert [(it.core, it.partition, it.unsent, it.dropped) for it in found.rings] == [
        (0, 1, 5, 0),
        (1, 0, 0, 4),
        (2, 2, None, 0),
        (3, 7, 2, 0),
    ]
    assert found.summary().startswith("the kernel crashed (no pages\ufffd); core 0 at 0x10")
    assert found.summary().endswith(" in EL2; 7 unsent trace records were saved")


def test_a_post_mortem_says_why_it_has_no_trace(pi, tmp_path):
    pi.turn_on({0: worlds()})
    pi.said(4)
    with pytest.raises(
        RigError, match=r"cannot write to /dev/null/x: .*; the kernel has not begun"
    ):
        postmortem.take(pi.board(), Path("/dev/null/x"))
    with openocd.attach(pi.board()) as cores, pytest.raises(CommandError, match="not halted"):
        cores[2].read(0, 4)

    # With another's cross-trigger interface, the one core at EL3 never hears the request.
    probe = pi.board().jtag
    deaf = "bcm2711.cpu2 configure -cti bcm2711.cti1"
    found = postmortem.take(pi.board(jtag=Probe(scripts=probe.scripts, commands=[deaf])), tmp_path)
    assert found.summary().startswith("no core halted in the kernel or the monitor")
    assert "in S-EL0, core 2 would not halt, core 3 at" in found.summary()
