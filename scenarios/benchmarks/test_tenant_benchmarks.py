"""What tenants cost, and that no figure is given without its evidence."""

import re
from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks.group import results_of
from bulkhead.benchmarks.judge import constants
from bulkhead.benchmarks.tenants import EMPTY, EMPTY_AT_MOST, ROWS
from bulkhead.cli.bench_tables import print_results
from bulkhead.results.optee import recorded
from bulkhead.results.run import Run

pytestmark = pytest.mark.nightly

EVENT, TAG = pc.field("event"), pc.field("a")
CALLS = {name for name in ROWS if name.startswith(("invoke", "ta-to-ta"))}


@pytest.fixture(scope="module")
def run(bulkhead):
    return Run.open(Path(bulkhead("bench", "tenants")["run"]))


def test_an_empty_invoke_takes_under_half_of_op_tees(run):
    assert list(results_of([run])) == list(ROWS)
    assert results_of([run])[EMPTY].median < EMPTY_AT_MOST <= recorded().result(EMPTY).median / 2


def test_the_table_says_where_each_figure_is_from(run, capsys):
    print_results([run], recorded())
    text = capsys.readouterr().out
    assert re.search(r"^invoke-empty .* 17,033 +[\d.]+ +109\.2$", text, re.M)
    assert re.search(r"^invoke-64 .* 20,305 +[\d.]+$", text, re.M)
    assert text.count("The ratio is OP-TEE's") == 1
    assert re.search(r"^tenant-load .* 11,799\.5$", text, re.M)
    assert "not comparable" in text
    assert "7,992: met" in text


@pytest.mark.parametrize(
    ("dropped", "lacking"),
    [
        (EVENT == "start", {"tenant-load"}),
        ((EVENT == "note") & (pc.field("partition") == "tenants"), {"session-open", "session"}),
        ((EVENT == "note") & (pc.shift_right(TAG, 8) == constants()["NOTE_READ"] >> 8), CALLS),
        ((EVENT == "run") & (pc.field("partition") == "tenants"), set(ROWS)),
        (EVENT == "return", set(ROWS) - {"tenant-load"}),
    ],
    ids=["starts", "loads of TAs", "checksums", "turns", "returns"],
)
def test_a_row_needs_its_evidence(run, rejudged, dropped, lacking):
    record = rejudged(run, run.table("events").filter(~dropped))
    assert record.verdict == "error"
    assert set(ROWS) - {each.name for each in record.results} == lacking
