"""What Linux needs to reach tenants: its TEE subsystem, our driver, libteec and the clients."""

from math import ceil
from pathlib import Path

from bulkhead.build import compiler, debian, libteec
from bulkhead.build.driver_linux import unsigned
from bulkhead.errors import RigError
from bulkhead.paths import ROOT
from bulkhead.rules import Client, Rules, Tenancy

SCRIPT = "etc/bulkhead/tenants"

# After the grace, the OS has yet to end the TA and answer, on the tenant's own budget.
_LEAST_SLACK_US = 1_000_000
_SLACK_PERIODS = 20


def linux_files(tree: Path, rules: Rules) -> dict[str, bytes]:
    """By path. A system that has no tenants gets none."""
    if not (tenancy := rules.tenancy):
        return {}
    script = (
        "insmod /lib/modules/tee.ko\n"
        f"insmod /lib/modules/bulkhead_tee.ko count={tenancy.count}"
        f" patience_ms={patience_ms(rules, tenancy)}\n"
    )
    driver = compiler.compile_module(tree, tree / "linux/tee", rules.platform)
    return {
        SCRIPT: script.encode(),
        "lib/modules/tee.ko": unsigned(debian.linux_modules(["drivers/tee/tee"])["tee.ko"]),
        "lib/modules/bulkhead_tee.ko": driver,
        **libteec.library_files(),
        **{f"bin/{client.name}": _compile(client) for client in tenancy.clients},
    }


def patience_ms(rules: Rules, tenancy: Tenancy) -> int:
    """From a cancellation until Linux unloads a tenant that has not answered."""
    period_us = rules.partition(tenancy.partition).period_us
    return ceil((tenancy.grace_us + max(_LEAST_SLACK_US, _SLACK_PERIODS * period_us)) / 1000)


def _compile(client: Client) -> bytes:
    if client.source.is_relative_to(ROOT):
        return libteec.build_client(client.source, client.include)
    compiler.compiler_version()  # so that its absence is not blamed on the client
    try:
        return libteec.build_client(client.source, client.include, warnings=())
    except RigError as error:
        cause = f"client '{client.name}' does not build: {error}"
        raise client.place.at("source").error(cause) from None
