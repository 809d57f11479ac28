import pytest

from bulkhead.paths import ROOT


@pytest.fixture(scope="session")
def public():
    folder = ROOT.parent / "shared/data/public"
    if not folder.is_dir():
        pytest.skip("../shared/data/public is absent")
    return folder
