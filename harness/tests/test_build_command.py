import json
from pathlib import Path

from bulkhead.build.size import code_lines
from bulkhead.cli.main import main


def test_blank_lines_and_comments_are_not_code():
    text = 'int a; /* one\n two */ int b;\n\n// three\nchar *c = "/*";\nint d; /* four */\n'
    assert code_lines(text) == 4


def test_the_build_writes_its_files_and_counts_the_privileged_code(tmp_path, capsys):
    assert main(["build", "--output", str(tmp_path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    names = {Path(file).name for file in result["files"] if Path(file).stat().st_size}
    assert {"firmware.bin", "Image", "kernel.elf", "planner.elf"} <= names
    assert result["development_keys"] == ["safety", "mission"]
    assert 3000 < result["privileged_lines"] < 9000
