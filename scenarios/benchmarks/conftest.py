import shutil

import pytest

from bulkhead.benchmarks.groups import group_of
from bulkhead.results.run import Run


@pytest.fixture
def rejudged(tmp_path):
    """Gives the record that a run would have had with these events."""

    def judge(original, events):
        shutil.copytree(original.folder, tmp_path / "run", ignore=shutil.ignore_patterns("boot"))
        run = Run(tmp_path / "run", original.record)
        run.save_table("events", events)
        return group_of(run.record).judge(run).record

    return judge
