"""What a sample of an enclave's start holds, and what the loader does it with."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import abi
from bulkhead.build import compiler, tools
from bulkhead.build.signing import sign_image
from bulkhead.paths import FIRMWARE
from bulkhead.results.aims import AIMS, ALGORITHMS
from bulkhead.results.run import Run
from bulkhead.rules import QEMU

CRYPTOGRAPHIC = re.compile(r"aes|sha[0-9]|sm[34]|pmull|eor3|rax1|xar|bcax")
SPECIMENS = (
    *("aese v0.16b, v1.16b", "sha1h s0, s1", "sha256h q0, q1, v2.4s", "sha512h q0, q1, v2.2d"),
    *("pmull v0.1q, v1.1d, v2.1d", "xar v0.2d, v1.2d, v2.2d, #1", "sm4e v0.4s, v1.4s"),
)


def mnemonics(elf):
    listing = tools.run(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", elf]).decode()
    return re.findall(r"^ *[0-9a-f]+:\t(\S+)", listing, re.MULTILINE)


def test_no_cryptographic_instruction_helps():
    for unit in (compiler.loader_unit(FIRMWARE), compiler.kernel_unit(FIRMWARE, QEMU)):
        found = mnemonics(compiler.compile_unit(FIRMWARE, unit).elf)
        assert len(found) > 1000
        assert not set(filter(CRYPTOGRAPHIC.match, found))


def test_such_instructions_would_be_found(tmp_path):
    source, built = tmp_path / "specimens.s", tmp_path / "specimens.o"
    source.write_text("\n".join([".arch armv8.4-a+crypto+sha3+sm4", *SPECIMENS, ""]))
    tools.run([compiler.GCC, "-c", source, "-o", built])
    assert len(list(filter(CRYPTOGRAPHIC.match, mnemonics(built)))) == len(SPECIMENS)


def test_the_algorithms_that_it_names_are_those_of_an_image():
    image = sign_image(Ed25519PrivateKey.generate(), "guest", "host", b"")
    for field, name in zip(("signature", "hash"), ALGORITHMS.split(" and "), strict=True):
        due = abi()[f"BH_{field}_{name}".upper().replace("-", "_")]
        assert image[abi().offsetof("bh_image_header", f"{field}_algorithm")] == due


@pytest.fixture(scope="module")
def run(bulkhead):
    return Run.open(Path(bulkhead("bench", "enclave-start")["run"]))


@pytest.mark.nightly
def test_a_sample_holds_the_loaders_and_the_enclaves_time_and_meets_its_aim(run):
    [result], rate = run.record.results, run.record.ticks_per_second
    loads = run.table("loads").filter(pc.field("program") == "guest-86016")
    turns = run.table("turns").filter(pc.field("partition") == "host")
    assert loads["bytes"].to_pylist() == [84 << 10] * result.samples
    hosted_s = pc.sum(pc.subtract(turns["end_s"], turns["start_s"])).as_py() / result.samples
    accounted = (pc.mean(loads["cost_s"]).as_py() + hosted_s) * rate
    assert accounted < result.max < accounted * 1.02
    assert result.median <= AIMS["enclave-start"].at_most


@pytest.mark.optee
def test_op_tee_is_measured_beside_us_if_its_images_are_given(bulkhead):
    found = bulkhead("bench", "enclave-start")
    [theirs] = Run.open(Path(found["optee"]["run"])).record.results
    assert (found["optee"]["recorded"], found["table"][0]["optee"]) == (False, theirs.median)


@pytest.mark.nightly
def test_it_replays(bulkhead, run):
    assert bulkhead("replay", run.folder)["results"] == run.summary()["results"]


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("event", "cause"), [("load", "did not load one image of 86,016 B"), ("exit", "did not start")]
)
def test_there_is_no_result_without_evidence(run, rejudged, event, cause):
    record = rejudged(run, run.table("events").filter(pc.field("event") != event))
    assert (record.results, cause in record.sentence) == ((), True)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("was", "becomes", "cause"),
    [("linux", "host", "still being taken apart"), ("host", "linux", "Linux ran during a sample")],
)
def test_a_sample_must_be_whole(run, rejudged, was, becomes, cause):
    events = run.table("events")
    names = [becomes if each == was else each for each in events["partition"].to_pylist()]
    place = events.column_names.index("partition")
    record = rejudged(run, events.set_column(place, "partition", pa.array(names)))
    assert (record.results, cause in record.sentence) == ((), True)
