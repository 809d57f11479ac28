"""From the kernel's records to jobs, logs and wire recordings."""

import struct
from contextlib import ExitStack

from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.abi import abi
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.recording import INPUT, Chunk, Recorder, read_wires

RATE = 1000  # so a tick is a millisecond
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def record(ticks, event, a=0, b=0, c=0):
    fields = {"ticks": ticks, "event": abi()[f"BH_EVENT_{event}"], "a": a, "c": c}
    return abi().pack("bh_record", fields | {"b": b % 2**64})


def tables(records, end_s=0.1, is_process=False, started_by="boot"):
    program = {"name": "loop", "period_us": 20_000, "deadline_us": 10_000, "is_process": is_process}
    program["started_by"] = [started_by]
    rules = {"partitions": [{"name": "safety"}], "programs": [program], "topics": []}
    return derive_tables(decode(b"".join(records), rules, RATE), rules, RATE, end_s)


def misses(*records, **options):
    jobs = tables(records, **options)["jobs"].to_pylist()
    return {round(job["release_s"] * RATE): job["missed"] for job in jobs}


def job(release, finish):
    return record(release, "RELEASE", b=release) + record(finish, "DONE", b=release, c=release)


def test_a_job_is_missed_only_past_its_deadline():
    found = misses(job(20, 30), job(40, 51), end_s=0.065)
    assert found == {20: False, 40: True}


def test_an_enclave_that_falls_silent_misses_every_job_that_was_due():
    assert misses(job(20, 21)) == {20: False, 40: True, 60: True, 80: True}


def test_so_does_one_that_faults():
    ending = record(40, "RELEASE", b=40) + record(41, "EXIT", b=abi()["BH_E_FAULT"])
    assert misses(job(20, 21), ending) == {20: False, 40: True, 60: True, 80: True}


def test_only_one_that_was_started_on_request_may_exit_by_choice():
    life = job(20, 21), record(40, "RELEASE", b=40), record(41, "EXIT")
    assert misses(*life, started_by="linux") == {20: False}
    assert misses(*life) == {20: False, 40: True, 60: True, 80: True}


def test_the_jobs_between_a_fault_and_a_restart_are_missed():
    fault = record(22, "EXIT", b=abi()["BH_E_FAULT"])
    assert misses(job(20, 21), fault, job(80, 81)) == {20: False, 40: True, 60: True, 80: False}


def test_a_process_misses_the_jobs_that_it_never_reports():
    done = [record(release + 1, "DONE", b=release, c=release) for release in (20, 60, 80)]
    assert misses(*done, is_process=True) == {20: False, 40: True, 60: False, 80: False}


@SEEDED
@given(st.lists(st.binary(max_size=128), max_size=4))
def test_any_logged_bytes_become_one_printable_line_each(lines):
    records = []
    for line in lines:
        text = line.replace(b"\0", b" ")
        for at in range(0, len(text) + 1, 20):
            a, b, c = struct.unpack("<IQQ", text[at : at + 20].ljust(20, b"\0"))
            records.append(record(1, "LOG", a, b, c))
    found = tables(records)["log"]["text"].to_pylist()
    assert len(found) == len([line for line in lines if line])
    assert all(text.isprintable() for text in found)


chunks = st.builds(Chunk, st.integers(0, 2**40), st.integers(0, 3), st.binary(min_size=1))


@SEEDED
@given(st.lists(chunks, max_size=5), st.integers(0, 40))
def test_a_wire_recording_reads_back_wherever_it_is_cut(tmp_path_factory, sent, cut):
    folder = tmp_path_factory.mktemp("wires")
    with ExitStack() as stack:
        recorder = Recorder(folder, stack)
        for chunk in sent:
            recorder.sent(chunk)
    assert list(read_wires(folder / INPUT)) == sent

    content = (folder / INPUT).read_bytes()
    (folder / INPUT).write_bytes(content[: max(8, len(content) - cut)])
    kept = b"".join(chunk.data for chunk in read_wires(folder / INPUT))
    assert b"".join(chunk.data for chunk in sent).startswith(kept)
