"""What a user's attack brings must be there and must build, or it is bad input."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bulkhead.build import compiler, debian
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.attack import Attack, Image
from bulkhead.experiments.images import image_unit
from bulkhead.paths import FIRMWARE
from bulkhead.rules import Rules


def _program(source: Path) -> object:
    return compiler.compile_unit(FIRMWARE, compiler.program_unit(FIRMWARE, source, as_process=True))


def _image(attack: Attack, image: Image, rules: Rules) -> object:
    return compiler.compile_unit(FIRMWARE, image_unit(attack, image, rules))


def _trials(attack: Attack, rules: Rules) -> Iterator[tuple[Path, Callable[[], object]]]:
    payload = attack.spec.payload
    for source in attack.paths(payload.programs):
        yield source, partial(_program, source)
    for image in payload.images.values():
        for source in attack.paths((image.program,)):
            yield source, partial(_image, attack, image, rules)
    for folder in attack.paths(payload.modules):
        yield folder, partial(compiler.compile_module, FIRMWARE, folder, rules.platform)
    patches = attack.paths((payload.instrument, attack.spec.control.patch))
    for count, patch in enumerate(patches, 1):
        yield patch, partial(compiler.patched_tree, patches[:count])


def check_sources(attack: Attack, rules: Rules) -> None:
    """The cache keeps what this builds. A built-in attack that fails is the rig's own fault."""
    if attack.is_built_in:
        return
    file = attack.folder / "attack.toml"
    # So that a missing tool or a failed download is not blamed on the attack.
    compiler.compiler_version()
    debian.linux()
    for package in ("musl-dev", "libsodium-dev"):
        debian.unpacked(package)
    for path, attempt in _trials(attack, rules):
        if not path.exists():
            raise InputError(f"there is no {path}", file)
        try:
            attempt()
        except RigError as error:
            raise InputError(f"{path.name} cannot be used: {error}", file) from None
