"""Long logs. `pytest -m campaign -s` on this file prints the figures of docs/logs.md."""

import json
import random
import subprocess
import sys

import pytest

from . import made

SIZE_BYTES, LIMIT_BYTES = 100 * 10**6, 500 * 10**6
FILLERS = {"usual": 30, "dense": 0, "noise": 30}  # other records for each position

# The kernel's own mark counts mapped pages too. Unlike ru_maxrss, it starts afresh at exec.
MEASURED = """
import pathlib, re, sys, time
from bulkhead.cli.main import main
status = main()
peak_kib = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(int(peak_kib) * 1024, time.process_time(), file=sys.stderr)
sys.exit(status)
"""


@pytest.mark.campaign
@pytest.mark.parametrize("content", FILLERS)
@pytest.mark.parametrize("kind", made.FORMATS)
def test_a_log_of_100_mb_imports_in_under_500_mb(tmp_path, kind, content):
    head, body = made.FORMATS[kind](made.line(1000), FILLERS[content])
    noise = random.Random(3).randbytes(10**7 if content == "noise" else 0)
    copies = -(-SIZE_BYTES // len(body + noise))
    with (tmp_path / "log").open("wb") as file:
        file.writelines([head, *[body, noise] * copies])
    words = "import", tmp_path / "log", "--runs", tmp_path / "runs", "--json"
    done = subprocess.run([sys.executable, "-c", MEASURED, *words], capture_output=True, check=True)
    found, (peak_bytes, cpu_s) = json.loads(done.stdout), map(float, done.stderr.split())
    for path in (tmp_path / "log", *tmp_path.glob("runs/*/inputs/*")):
        path.unlink()
    print(
        f"\n{kind}, {content}: {found['items']:,} records, {found['positions']:,} positions,"
        f" {cpu_s:.1f} s of CPU, {peak_bytes / 1e6:.0f} MB"
    )
    assert found["positions"] == 1000 * copies
    assert peak_bytes < LIMIT_BYTES
