"""The manual's lists of the applets that need `fork`."""

import pytest

from bulkhead.paths import ROOT

from .forks import lists


@pytest.mark.nightly
def test_the_manual_lists_what_the_call_graph_gives():
    found, manual = lists(), (ROOT / "docs/exec.md").read_text(encoding="utf-8")
    assert f"The other {len(found.pop('none'))} reach none" in manual
    for call, names in found.items():
        assert f"| `{call}` | {' '.join(names)} |" in manual
