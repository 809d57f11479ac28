"""A run's own flight.tlog, imported. It lives here to share these tests' flights."""

import shutil

import numpy as np

from bulkhead.logs.importing import import_log
from bulkhead.regression.cases import load_cases
from bulkhead.results.api import load_run
from bulkhead.results.report import write_report

from . import expected


def test_it_gives_back_the_flight_and_is_laid_over_it(real_runs, tmp_path):
    flown = next(run for run in real_runs if expected.role(run) == "defended")
    log = import_log(flown.folder / "flight.tlog", tmp_path)
    assert log.record.imported.losses == []
    true, told = load_run(flown.folder).truth, load_run(log.folder).truth
    assert true.north_m.max() > 10
    for name in ("north_m", "east_m", "up_m"):
        ours, its = getattr(true, name), getattr(told, name)
        assert np.allclose([ours.min(), ours.max()], [its.min(), its.max()], atol=0.3), name
    assert set(told.mode[told.armed]) == set(true.mode[true.armed])

    write_report([log, flown], tmp_path / "report.html")
    assert "drawn from its own home" in (tmp_path / "report.html").read_text(encoding="utf-8")
    shutil.copytree(flown.folder, tmp_path / flown.folder.name)
    assert load_cases(tmp_path) == load_cases(flown.folder)
