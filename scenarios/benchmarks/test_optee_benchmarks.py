"""The benchmarks on a real OP-TEE: BULKHEAD_OPTEE=DIR pytest -m optee."""

import hashlib
import shutil
from pathlib import Path

import pytest

from bulkhead.benchmarks import optee
from bulkhead.build.optee_images import find_images, given_folder
from bulkhead.build.optee_system import Additions
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.optee import run_on_optee
from bulkhead.results.optee import recorded
from bulkhead.results.run import Run
from bulkhead.rig.recording import read_console

pytestmark = pytest.mark.optee


@pytest.fixture(scope="module")
def images():
    return find_images(None)


def test_the_command_measures_and_keeps_what_it_booted(images, bulkhead, tmp_path):
    names = ("psci", "round-trip/64", "local-message-64", "enclave-start")
    said = bulkhead("bench", "--system", "optee", *names, "--record", tmp_path / "kept.json")
    kept = recorded(tmp_path / "kept.json")
    medians = {each["name"]: each["median"] for each in said["results"]}
    assert medians == {each.name: each.median for each in kept.results}
    assert 0 < medians["psci"] < medians["round-trip/64"] < medians["enclave-start"]
    assert list(said["lacking"]) == ["local-message-64"]
    record = Run.open(Path(said["run"])).record
    core = (given_folder(None) / "tee-pager_v2.bin").read_bytes()
    assert record.booted["tee-pager_v2.bin"] == hashlib.sha256(core).hexdigest()
    assert record.options == images.options


def test_a_receiver_that_skips_its_work_and_a_forged_image_have_no_result(
    images, tmp_path, monkeypatch
):
    sources = shutil.copytree(optee.FOLDER.parent, tmp_path / "with space") / "optee"
    echo = sources / "echo.c"
    faulty = echo.read_text().replace("memref.size)", "memref.size - 8)").replace("read++;", "")
    echo.write_text(faulty)
    monkeypatch.setattr(optee, "FOLDER", sources)
    sign = optee.sign_ta
    monkeypatch.setattr(optee, "sign_ta", lambda *given: sign(*given)[:-1] + b"!")
    names = ("round-trip/64", "enclave-start", "invoke-empty", "ta-to-ta-empty")
    record = optee.run_optee_benchmarks(names, Experiment(tmp_path), images).record
    assert (record.verdict, record.results) == ("error", ())
    assert [each.sentence for each in record.clauses] == [
        "enclave-start: a call did not give the result that was due.",
        "round-trip/64: the receiver did not read the bytes that were sent.",
        "invoke-empty: the receiver did not read the bytes that were sent.",
        "ta-to-ta-empty: the receiver did not read the bytes that were sent.",
    ]


def test_commands_end_at_their_limit(images, tmp_path):
    commands = ["ls /dev/tee0; false", "sleep 100", "echo never"]
    run = run_on_optee(
        Experiment(tmp_path), images, Additions(), commands, 1, "limit", kind="bench"
    )
    said = [text for _, source, text in read_console(run.folder) if source == "shell"]
    assert said[0] == "bulkhead: ready"
    assert "/dev/tee0" in said[1]
    assert said[2:] == ["bulkhead: status 1", "bulkhead: overdue"]
