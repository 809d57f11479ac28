"""Rules for running one stock Linux program as an enclave."""

from pathlib import Path

from bulkhead.build import debian
from bulkhead.build.cache import cached_text
from bulkhead.rules import Rules, load_rules
from bulkhead.tomlfile import quoted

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


def stock_rules_file(binary: Path | None = None, cores: int = 1) -> Path:
    """The binary is by default Debian's BusyBox, and the enclave is on the last core."""
    binary = binary or debian.unpacked("busybox-static") / "bin/busybox"
    text = _RULES.format(enclave=ENCLAVE, binary=quoted(binary.absolute()), core=cores - 1)
    return cached_text("stock-rules", "rules.toml", text)


def stock_rules(binary: Path | None = None, cores: int = 1) -> Rules:
    return load_rules(stock_rules_file(binary, cores), cores=cores)
