"""Rules for running one stock Linux program as an enclave."""

import json
from pathlib import Path

from bulkhead.build.cache import cached
from bulkhead.rules import Rules, load_rules

ENCLAVE = "program"

# Linux pays for the loader's copy, so each side holds the largest payload.
_RULES = """\
[partition.stock]
cpu = {{ budget = "8ms", period = "10ms", priority = 2, cores = [{core}] }}
memory = "248MiB"
fenced = "240MiB"

[partition.linux]
cpu = {{ budget = "2ms", period = "10ms", priority = 1 }}
memory = "7MiB"

[enclave.{enclave}]
partition = "stock"
static = {binary}
threads = 16
instances = 4
shared = "8MiB"
"""


def stock_rules_text(binary: str, cores: int = 1) -> str:
    """The enclave is on the last core."""
    return _RULES.format(
        enclave=ENCLAVE, binary=json.dumps(binary, ensure_ascii=False), core=cores - 1
    )


def stock_rules(binary: Path, cores: int = 1) -> Rules:
    text = stock_rules_text(str(binary.absolute()), cores)

    def make(folder: Path) -> None:
        (folder / "rules.toml").write_text(text, encoding="utf-8")

    return load_rules(cached("stock-rules", [text], make) / "rules.toml", cores=cores)
