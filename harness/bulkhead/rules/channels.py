"""`[channel.NAME]`, from the files to the model: its two ends, and what it takes from others."""

from collections.abc import Iterable
from dataclasses import replace

from bulkhead.rules.model import LINUX, Channel, Place, Program, Rules
from bulkhead.rules.names import check_known, check_new
from bulkhead.rules.schema import ChannelTable, RulesFile
from bulkhead.rules.sources import IO_HEADER, names_io_library
from bulkhead.tomlfile import TomlFile


def with_channels(rules: Rules, files: Iterable[TomlFile[RulesFile]]) -> Rules:
    channels: dict[str, Channel] = {}
    for file in files:
        for name, table in file.value.channel.items():
            place = Place(file, ("channel", name))
            if name in channels:
                channels[name] = _amended(channels[name], table, place)
            else:
                check_new("channel", name, place, channels, "BH_MAX_CHANNELS")
                channels[name] = _channel(rules, name, table, place, channels.values())
                rules = _without_linux_publishing(rules, table.replaces, place.at("replaces"))
    rules = replace(rules, channels=tuple(channels.values()))
    return replace(rules, programs=tuple(_as_an_end(rules, each) for each in rules.programs))


def channel_warnings(rules: Rules) -> list[str]:
    found = []
    for each in rules.channels:
        if not each.guarded:
            found.append(f"channel '{each.name}' is not guarded: {LINUX} can read and forge it")
        elif rules.partition(LINUX).dma:
            found.append(
                f"channel '{each.name}' and its client lie in fenced RAM, "
                f"which the DMA master of {LINUX} can read and write"
            )
    return found


def _amended(channel: Channel, table: ChannelTable, place: Place) -> Channel:
    for key in sorted(table.model_fields_set - {"guarded"}):
        raise place.at(key).error(
            f"channel '{channel.name}' is already defined at {channel.place}; "
            "an overlay may only change whether it is 'guarded'"
        )
    return replace(channel, guarded=table.guarded) if table.model_fields_set else channel


def _channel(
    rules: Rules, name: str, table: ChannelTable, place: Place, earlier: Iterable[Channel]
) -> Channel:
    if table.client is None or table.enclave is None:
        key = "client" if table.client is None else "enclave"
        raise place.error(f"missing key '{key}' in channel.{name}")
    for key, end, check in (
        ("client", table.client, _check_client),
        ("enclave", table.enclave, _check_enclave),
    ):
        check_known("program", [end], [each.name for each in rules.programs], place.at(key))
        check(rules.program(end), place.at(key))
        for other in (each for each in earlier if getattr(each, key) == end):
            raise place.at(key).error(
                f"'{end}' is already the {key} of channel '{other.name}' at "
                f"{other.place.at(key)}, and a program has one channel at most"
            )
    return Channel(
        name, table.client, table.enclave, table.size, table.guarded, table.at_boot, place
    )


def _check_client(program: Program, place: Place) -> None:
    if not program.is_process:
        raise place.error(
            f"a channel's client is a process, but '{program.name}' is an enclave "
            f"at {program.place}"
        )
    _check_own_code(program, place)
    if program.threads > 1:
        raise place.error(
            f"a channel's client has one thread, but '{program.name}' has {program.threads} "
            f"at {program.place.at('threads')}"
        )


def _check_enclave(program: Program, place: Place) -> None:
    name = program.name
    if program.is_process:
        raise place.error(f"'{name}' is a process at {program.place}, and not an enclave")
    _check_own_code(program, place)
    if program.instances > 1:
        raise place.error(
            f"a channel's enclave has one instance, but '{name}' has {program.instances} "
            f"at {program.place.at('instances')}"
        )
    if program.shared_bytes:
        raise place.error(
            f"a channel is its enclave's only portal, but '{name}' has 'shared' "
            f"at {program.place.at('shared')}"
        )
    if names_io_library(program.source):
        raise place.error(
            f"a channel is its enclave's only portal, but '{name}' needs one for {IO_HEADER}"
        )


def _check_own_code(program: Program, place: Place) -> None:
    for key in ("static", "driver", "bus"):
        if getattr(program, key):
            raise place.error(
                f"a channel's ends are built from C sources, but '{program.name}' has '{key}' "
                f"at {program.place.at(key)}"
            )


def _without_linux_publishing(rules: Rules, names: Iterable[str], place: Place) -> Rules:
    """Each topic stays, so that its name falls to no pattern."""
    topics = {each.name: each for each in rules.topics if not each.is_pattern}
    check_known("topic", names, topics, place)
    for index, name in enumerate(names):
        others = tuple(each for each in topics[name].publishers if each.partition != LINUX)
        if others == topics[name].publishers:
            cause = f"{LINUX} does not publish '{name}', so there is nothing to replace"
            raise place.at(index).error(cause)
        topics[name] = replace(topics[name], publishers=others)
    return replace(rules, topics=tuple(topics.get(each.name, each) for each in rules.topics))


def _as_an_end(rules: Rules, program: Program) -> Program:
    channel = rules.channel_of(program.name)
    if channel and program.name == channel.enclave:
        return replace(program, shared_bytes=channel.size_bytes)
    if channel and channel.guarded:
        return replace(program, guarded_by=rules.program(channel.enclave).partition)
    return program
