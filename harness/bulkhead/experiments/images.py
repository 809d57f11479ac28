"""What an attack brings into a system: enclave images, TAs, an implant, and a map of the world."""

from collections.abc import Iterable
from dataclasses import replace

from bulkhead.build import compiler
from bulkhead.build.client import client_unit
from bulkhead.build.signing import sign_image, signing_key
from bulkhead.build.system import build_image
from bulkhead.build.ta import build_ta
from bulkhead.build.tenants import developer_key
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack, Image
from bulkhead.flight.plan import FlightPlan
from bulkhead.paths import FIRMWARE
from bulkhead.rules import Rules


def attack_images(attacks: Iterable[Attack], rules: Rules) -> dict[str, bytes]:
    """By their paths in Linux."""
    files = {}
    for attack in attacks:
        for name, image in attack.spec.payload.images.items():
            if image.signed_by not in (each.name for each in rules.partitions):
                cause = f"{name} is signed by {image.signed_by}, which the rules do not have"
                raise InputError(cause, attack.folder / "attack.toml")
            files[f"lib/bulkhead/{name}.img"] = _signed(attack, image, rules)
        for name, app in attack.spec.payload.tas.items():
            signed = build_ta(FIRMWARE, attack.folder / app.source, developer_key(app.developer))
            files[f"lib/bulkhead/{name}.ta"] = signed.content
    return files


def image_unit(attack: Attack, image: Image, rules: Rules) -> compiler.Unit:
    """For one that has a program."""
    [source] = attack.paths((image.program,))
    if not image.channel:
        return compiler.program_unit(FIRMWARE, source, as_process=False)
    for channel in rules.channels:
        if channel.name == image.channel:
            return client_unit(FIRMWARE, source, channel.size_bytes)
    cause = f"an image is for the channel '{image.channel}', which the rules do not have"
    raise InputError(cause, attack.folder / "attack.toml")


def _signed(attack: Attack, image: Image, rules: Rules) -> bytes:
    key = signing_key(rules.partition(image.signed_by))
    [source] = attack.paths((image.program, image.module))
    if image.program:
        program = compiler.compile_unit(FIRMWARE, image_unit(attack, image, rules)).stripped
        return sign_image(key, image.name, image.partition, program)
    for each in rules.programs:
        if each.name == image.name and each.driver and not each.is_process:
            driver = replace(each.driver, modules=(source,))
            return build_image(rules, replace(each, partition=image.partition, driver=driver), key)
    cause = f"an image has a module, but the rules have no driver enclave '{image.name}'"
    raise InputError(cause, attack.folder / "attack.toml")


def with_implants(rules: Rules, attacks: Iterable[Attack]) -> Rules:
    """The program keeps its name, partition, key and settings: only its code is the adversary's."""
    programs = {each.name: each for each in rules.programs}
    holders: dict[str, str] = {}
    for attack in attacks:
        if not (implant := attack.implant):
            continue
        name = implant.replaces
        if name not in programs:
            cause = f"{attack.name} replaces the program {name}, which the rules do not have"
            raise InputError(cause, attack.folder / "attack.toml")
        if holders.setdefault(name, attack.name) != attack.name:
            raise InputError(f"in mode 2, {holders[name]} and {attack.name} both replace {name}")
        [source] = attack.paths((implant.program,))
        programs[name] = replace(programs[name], source=source, static=None)
    return replace(rules, programs=tuple(programs.values()))


def world_map(attacks: Iterable[Attack], plan: FlightPlan | None) -> dict[str, bytes]:
    """An adversary in flight is taken to know the obstacles, which the drone has to find."""
    if not plan or not any(each.spec.needs.flight for each in attacks):
        return {}
    lines = (f"{it.north_m} {it.east_m} {it.radius_m} {it.height_m}\n" for it in plan.obstacles)
    return {"etc/bulkhead/obstacles": "".join(lines).encode()}
