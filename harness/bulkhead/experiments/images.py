"""The enclave images that an attack brings: its own code, under a header of its own choice."""

from collections.abc import Iterable

from bulkhead.build import compiler
from bulkhead.build.signing import sign_image, signing_key
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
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
            [source] = attack.paths((image.program,))
            unit = compiler.program_unit(FIRMWARE, source, as_process=False)
            program = compiler.compile_unit(FIRMWARE, unit).stripped
            key = signing_key(rules.partition(image.signed_by))
            files[f"lib/bulkhead/{name}.img"] = sign_image(
                key, image.name, image.partition, program
            )
    return files
