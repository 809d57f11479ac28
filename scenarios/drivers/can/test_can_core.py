"""What a driver may ask of the CAN core, and QEMU's chip never makes it: against Linux's own."""

import pytest

from .bench import ENCLAVE, ERROR, HERE, NATIVE, Frame, booted, rules_with, texts

STOP_QUEUE, BE_BUSY, CHANGE_STATE, TELL_TIME = range(0x701, 0x705)
ACTIVE, WARNING, PASSIVE, BUS_OFF = range(4)

PLAIN = Frame(1, 1, b"a")
STOPPED = [Frame(STOP_QUEUE, 0), PLAIN, Frame(2, 1, b"b")]
BUSY = [Frame(BE_BUSY, 1, bytes([3])), PLAIN]
# Each pair of states, to send and to receive, with the second byte of its error frame.
REPORTS = {(WARNING, ACTIVE): 0x08, (PASSIVE, PASSIVE): 0x30, (ACTIVE, WARNING): 0x04}
REPORTS[ACTIVE, ACTIVE] = 0x40
STATES = [Frame(CHANGE_STATE, 2, bytes(states)) for states in REPORTS]
OFF = [Frame(CHANGE_STATE, 2, bytes([BUS_OFF, ACTIVE]))]
TIMES = [Frame(TELL_TIME, 1)] * 5


@pytest.mark.nightly
@pytest.mark.parametrize("kind", [ENCLAVE, NATIVE])
def test_a_driver_that_stops_is_busy_and_fails(tmp_path, kind):
    rules = rules_with(tmp_path, ENCLAVE, kind, modules={1: [str(HERE / "moody")]})
    with booted(tmp_path, rules, [*STOPPED, *BUSY, *STATES, *OFF, *TIMES]) as bench:
        bench.await_starts(2)

        def handed_back(frames, **options):
            return bench.play(1, frames, receiver=1, **options)

        assert handed_back(STOPPED) == texts(STOPPED[:1])
        assert bench.play(0, [PLAIN]) == texts(STOPPED[1:])

        assert handed_back(BUSY) == texts([Frame(BE_BUSY, 1, bytes([4])), PLAIN])

        gaps_ms = [bytes.fromhex(each.split()[2])[0] for each in handed_back(TIMES, burst=1)]
        assert len(gaps_ms) == len(TIMES)
        assert set(gaps_ms[1:]) <= {8, 12}  # 10 ms, in jiffies of 4

        reports = [Frame(ERROR | 0x04, 8, bytes([0, each])) for each in REPORTS.values()]
        assert handed_back(STATES) == texts(reports)

        assert handed_back(OFF)[0] == str(Frame(ERROR | 0x40, 8))
        bench.guest.run_for(0.5)  # for the restart of the controller, or of the enclave
        bench.await_starts(3 if kind == ENCLAVE else 2)
        assert handed_back([PLAIN]) == texts([PLAIN])
