import json

import pytest

from bulkhead.cli.main import main


@pytest.fixture
def bulkhead(capsys):
    """Runs a command line in this process, checks its status, and gives its JSON or error."""

    def run(line, status=0):
        found = main([*line.split(), "--json"])
        said = json.loads(capsys.readouterr().out)
        assert found == status, said
        return said.get("error", said)

    return run
