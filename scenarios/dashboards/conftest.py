import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from filelock import FileLock

from bulkhead.logs.importing import import_log
from bulkhead.paths import DATASETS
from bulkhead.results.farm_history import Event
from bulkhead.results.run import Run, run_folders

# It starts with a digit, as Grafana escapes such a value only when told to.
ODD_NAME = """1 o'clock, "a.b" (x|y)+ [z]* ^{2}$ $run=<script>\\\n"""


@pytest.fixture(scope="session")
def real_runs(bulkhead, hop, tmp_path_factory, worker_id):
    """The four flights of an attack, and then a benchmark. All workers share them."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "dashboard-runs"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            fence = shutil.copy(Path(__file__).with_name("fence.txt"), base)
            pair = bulkhead(
                "attack", "run", "linux-crash", "--mission", *hop, "--fence", Path(fence)
            )
            flights = Path(pair["defended"]["run"]).parent
            benchmark = Path(bulkhead("bench", "syscall", "message-64")["run"])
            shutil.copytree(benchmark, flights / benchmark.name)
            flights.rename(folder)
    return [Run.open(each) for each in run_folders(folder)]


@pytest.fixture(scope="session")
def older_runs(real_runs, tmp_path_factory):
    """Copies but for the baselines, as if from a worse commit nine days before, oddly named."""
    folder, copies = tmp_path_factory.mktemp("older"), []
    for number, run in enumerate(each for each in real_runs if not each.record.baseline):
        record, pair = run.record, run.record.pair
        copy = Run.open(shutil.copytree(run.folder, folder / f"{ODD_NAME}{number}"))
        copies.append(
            copy.saved(
                started=record.started - timedelta(days=9),
                commit="0ld",
                verdict="breached" if pair else "held",
                pair=pair and pair.model_copy(update={"id": "older", "outcome": "breached"}),
                results=tuple(it.model_copy(update={"max": it.max + 7}) for it in record.results),
            )
        )
    return copies


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """Two imported logs by their age. The older is oddly named."""
    folder = tmp_path_factory.mktemp("logs")
    latest = import_log(DATASETS / "arducopter/1_square_rtl.tlog", folder)
    older = import_log(DATASETS / "arducopter/3_disarm_in_flight.tlog", folder)
    older = Run.open(older.folder.rename(folder / ODD_NAME))
    return {
        "latest": latest,
        "older": older.saved(started=older.record.started - timedelta(days=9)),
    }


@pytest.fixture(scope="session")
def history():
    """Made up: two spells in a farm's life, ten days apart, with every outcome in each."""
    failed = {"outcome": "failed", "cause": f"it said {ODD_NAME}"}
    spell = [
        ("pi", "flash", {"outcome": "ok", "build": "a"}),
        ("worker", "flash", {"outcome": "ok", "build": "b"}),
        ("pi", "flash", failed | {"stage": "verify", "fell_back": True, "build": "a"}),
        ("pi", "flash", failed | {"stage": "verify"}),
        (ODD_NAME, "check", failed | {"stage": "console", "out_of_use": True}),
        ("worker", "flash", {"outcome": "unchanged", "build": "b"}),
        (ODD_NAME, "flash", {"outcome": "out-of-use", "out_of_use": True}),
        ("pi", "flash", {"outcome": "ok", "build": "c"}),
        ("pi", "check", {"outcome": "ok"}),
        ("pi", "check", {"outcome": "busy", "stage": "lease"}),
    ]
    return [
        Event(
            time=datetime(2025, 3, day, tzinfo=UTC) + timedelta(hours=5.01 * number),
            target=target,
            action=action,
            method="worker" if target == "worker" else "tftp",
            duration_s=day + number / 8,
            **rest,
        )
        for day in (1, 11)
        for number, (target, action, rest) in enumerate(spell)
    ]
