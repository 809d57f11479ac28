"""What keeps a build from being deployed, and what its deployer must know all the same."""

from collections.abc import Iterator

from bulkhead.build.device_key import DeviceKey
from bulkhead.build.keyring import Keyring
from bulkhead.build.keys import KeyFile, fingerprint, is_development_key, read_public
from bulkhead.build.ta_file import TaFile
from bulkhead.errors import InputError
from bulkhead.rules import LINUX, QEMU, RPI4, Rules
from bulkhead.rules.channels import channel_warnings
from bulkhead.rules.jar import jar_warnings


def key_faults(rules: Rules) -> Iterator[InputError]:
    """Reads keys, and makes none. A partition with no enclaves needs none."""
    owners: dict[str, str] = {}
    signing = {each.partition for each in rules.programs if not each.is_process}
    for partition in (each for each in rules.partitions if each.name in signing):
        name, place = partition.name, partition.place.at("key")
        make = f"`bulkhead key new {name}`"
        if partition.key is None:
            yield place.error(
                f"{name} names no key, so a development key would sign for it. Run {make}, and"
                " add the line that it prints"
            )
        elif (file := KeyFile.read(partition.key)).is_development:
            yield place.error(
                f"the key of {name}, {file.path}, is a development key. Delete it, and run {make}"
            )
        elif (owner := owners.setdefault(fingerprint(read_public(file.path)), name)) != name:
            yield place.error(
                f"{name} has the same key as {owner}, so each could sign the other's enclaves."
                f" Remove this line, and run {make}"
            )


def tenancy_faults(rules: Rules, keyring: Keyring) -> Iterator[InputError]:
    if not (tenancy := rules.tenancy):
        return
    if not (path := keyring.device_key_path()):
        yield tenancy.place.error(
            "there is no device key, so a development one would protect the tenants' files. Run"
            " `bulkhead key device`, or give yours with --device-key"
        )
    elif DeviceKey.read(path).is_development:
        yield InputError("this is a development device key. Run `bulkhead key device`", path)
    sign = "Sign it with `bulkhead ta build --key`, and give that as its 'file'"
    for app in tenancy.tas:
        if app.file is None:
            yield app.place.error(f"a development key would sign ta '{app.name}'. {sign}")
        elif is_development_key(TaFile.read(app.file).key):
            yield app.place.error(f"a development key signed ta '{app.name}'. {sign}")


def cautions(rules: Rules) -> Iterator[str]:
    """Of limits that no key or option removes."""
    platform = rules.platform
    yield "Nothing authenticates the firmware itself: whoever can replace it can replace the keys."
    if platform.name == QEMU.name:
        yield (
            "QEMU's firmware is only for rehearsing a release: the seed of its random numbers is"
            " public, and its shell line gives root in Linux. Choose a board with --platform."
        )
    if platform.name == RPI4.name:
        yield "The Pi 4 has no secure RAM, and config.txt leaves JTAG on, at GPIO 22 to 27."
    if rules.tenancy:
        yield (
            "The firmware holds the device key in the clear: whoever can read it can open the"
            " tenants' files. Build each device's with a key of its own."
        )
    yield from (f"Beware: {each}." for each in (*channel_warnings(rules), *jar_warnings(rules)))
    if rules.partition(LINUX).dma:
        yield "The rules give Linux a DMA master, with which it can write fenced RAM."
