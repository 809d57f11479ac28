"""The two ends of each channel, and what Linux needs to run its client."""

from dataclasses import replace
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.build import compiler
from bulkhead.build.compiler import Unit
from bulkhead.paths import FIRMWARE
from bulkhead.rules import Channel, Program, Rules
from bulkhead.rules.tenants import TENANT_OS

SCRIPT = "etc/bulkhead/channels"

_MODULE = "lib/modules/bulkhead-client.ko"
_COMMAND = '#!/bin/sh\nBULKHEAD_PROGRAM={name} exec /lib/bulkhead/{name} "$@"\n'


def end_unit(tree: Path, rules: Rules, program: Program) -> Unit:
    """For a program that is either end of a channel, guarded or not."""
    channel = rules.channel_of(program.name)
    if not channel:
        raise ValueError(f"{program.name} is no end of a channel")
    if not program.is_process:
        return enclave_unit(tree, program.source, channel.size_bytes)
    if channel.guarded:
        return client_unit(tree, program.source, channel.size_bytes)
    if rules.program(channel.enclave).is_process:
        is_enclave = program.name == channel.enclave
        return file_unit(tree, program.source, channel.size_bytes, channel.name, is_enclave)
    return unguarded_unit(tree, program.source, channel.size_bytes, channel.enclave)


def enclave_unit(tree: Path, source: Path, size_bytes: int) -> Unit:
    unit = compiler.program_unit(tree, source, as_process=False)
    return _with_end(tree, unit, size_bytes, tree / "lib/channel/enclave.c")


def client_unit(tree: Path, source: Path, size_bytes: int) -> Unit:
    """It is laid out as an enclave, but starts and runs on musl as a process does."""
    unit = compiler.program_unit(tree, source, as_process=False)
    runtime, enclave = tree / "lib/client", tree / "lib/enclave"
    replaced = {tree / "lib" / name for name in ("api", "ring", "enclave", "io", "mbedtls/enclave")}
    sources = [each for each in unit.sources if each.parent not in replaced]
    sources += [tree / "lib/api" / name for name in ("clock.c", "text.c", "wait_all.c")]
    sources.append(enclave / "random.c")
    link = [runtime / "client.ld" if it == enclave / "enclave.ld" else it for it in unit.link]
    unit = replace(unit, sources=tuple(sources), link=tuple(link))
    return _with_end(tree, unit, size_bytes, *sorted(runtime.glob("*.[cS]")))


def unguarded_unit(tree: Path, source: Path, size_bytes: int, enclave: str) -> Unit:
    return _process_unit(tree, source, size_bytes, "portal.c", f'-DENCLAVE_NAME="{enclave}"')


def file_unit(tree: Path, source: Path, size_bytes: int, channel: str, is_enclave: bool) -> Unit:
    defines = (f'-DCHANNEL_NAME="{channel}"', f"-DIS_ENCLAVE={is_enclave:d}")
    return _process_unit(tree, source, size_bytes, "file.c", *defines)


def launcher_unit(tree: Path, client: str, number: int) -> Unit:
    unit = compiler.program_unit(tree, FIRMWARE / "linux/launcher", as_process=True)
    defines = (f'-DCLIENT_NAME="{client}"', f"-DCHANNEL_NUMBER={number}")
    return replace(unit, flags=unit.flags + defines)


def linux_files(tree: Path, rules: Rules) -> dict[str, bytes]:
    """By path. The clients themselves are stored as other programs are."""
    files = {SCRIPT: b""}
    if any(not rules.program(each.enclave).is_process for each in rules.channels):
        files[SCRIPT] = f"insmod /{_MODULE}\n".encode()
        files[_MODULE] = compiler.compile_module(tree, tree / "linux/client", rules.platform)
    for channel in rules.channels:
        _check_has_no_rival(rules, channel)
        files[f"bin/{channel.client}"] = _COMMAND.format(name=channel.client).encode()
    for number, channel in enumerate(rules.guarded_channels):
        launcher = compiler.compile_unit(tree, launcher_unit(tree, channel.client, number))
        files[f"lib/bulkhead/{channel.client}"] = launcher.stripped
    return files


def _process_unit(tree: Path, source: Path, size_bytes: int, end: str, *defines: str) -> Unit:
    unit = compiler.program_unit(tree, source, as_process=True)
    unit = replace(unit, flags=unit.flags + defines, reads=(*unit.reads, tree / "linux/client"))
    return _with_end(tree, unit, size_bytes, tree / "linux/launcher/unguarded" / end)


def _with_end(tree: Path, unit: Unit, size_bytes: int, *end: Path) -> Unit:
    flags = (*unit.flags, f"-DBH_CHANNEL_BYTES={size_bytes}")
    # With that defined, a program may include more than it did without.
    foreign = [each for each in unit.sources if not each.is_relative_to(tree)]
    headers = compiler.included_by(foreign, flags) if foreign else []
    common = (tree / "lib/channel/channel.c", tree / "lib/channel/queue.c")
    return Unit((*unit.sources, *common, *end), flags, unit.link, (*unit.reads, *headers))


def _check_has_no_rival(rules: Rules, channel: Channel) -> None:
    """`bulkhead-proxy serve` takes any portal that is large enough for it, and has no pages."""
    least_bytes = abi()["BH_PROXY_LEAST_PAGES"] * abi()["BH_PAGE_BYTES"]
    if channel.guarded or channel.size_bytes < least_bytes:
        return
    for each in rules.programs:
        if each.shared_bytes and each.source != TENANT_OS and not rules.channel_of(each.name):
            raise channel.place.at("size").error(
                f"an unguarded channel must be under {least_bytes >> 10}KiB while '{each.name}' has"
                " a portal, or the proxy that serves that one would take the channel's too"
            )
