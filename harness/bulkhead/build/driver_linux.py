"""What Linux needs for a system's drivers: twins for enclaves, and the modules of native ones."""

import shlex
import struct
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bulkhead.build import compiler, debian, modinfo
from bulkhead.rules import LINUX, Driver, Program, Rules

SCRIPT = "etc/bulkhead/drivers"

_OURS = "bulkhead"  # which init has loaded
_TIMER = "iio_trig_hrtimer"
_CARD_DRIVER, _CAN_SOCKETS = "kvaser_pci", "can_raw"
_SIGNED = b"~Module signature appended~\n"
_SIGNATURE_INFO = struct.Struct(">8xI")  # before that, and after the signature whose size it has
_MOST_ID_BYTES = 19  # of struct i2c_board_info's type


class _Script:
    """The lines that init runs, and the modules that they load, each once and after its own."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.modules: dict[str, bytes] = {}

    def load_debian(self, names: Iterable[str]) -> None:
        for name in names:
            if name != _OURS and name not in self.modules:
                self.load(unsigned(debian.module_named(name)))

    def load(self, module: bytes, *parameters: str) -> None:
        name = modinfo.fields(module)["name"]
        if name in self.modules:
            return
        self.modules[name] = module
        self.load_debian(modinfo.dependencies(module))
        # Linux says why on its console, and the rest of the system can still run.
        self.lines.append(f"{shlex.join(['insmod', f'/{_path(name)}', *parameters])} || true")

    def files(self) -> dict[str, bytes]:
        text = "".join(f"{line}\n" for line in self.lines)
        return {_path(name): each for name, each in self.modules.items()} | {SCRIPT: text.encode()}


def unsigned(module: bytes) -> bytes:
    """Linux takes 27 million instructions to check a signature, and loads ours without any."""
    if not module.endswith(_SIGNED):
        return module
    end = len(module) - len(_SIGNED) - _SIGNATURE_INFO.size
    [signature_bytes] = _SIGNATURE_INFO.unpack_from(module, end)
    return module[: end - signature_bytes]


def _path(module: str) -> str:
    return f"lib/modules/{module}.ko"


def linux_files(
    tree: Path, rules: Rules, modules_by_program: Mapping[str, Sequence[bytes]]
) -> dict[str, bytes]:
    """By path. A system that has no drivers, and no card for Linux, gets none."""
    drivers = [(each, each.driver) for each in rules.programs if each.driver]
    native = [(program, driver) for program, driver in drivers if program.is_process]
    twins = [_twin(program, driver) for program, driver in drivers if not program.is_process]
    chips = [_chip(program, driver) for program, driver in native if driver.bus]
    cards = [each for each in rules.platform.cards if each in rules.partition(LINUX).devices]
    script = _Script()

    def load_ours(folder: str, parameter: str, values: Sequence[str]) -> None:
        module = compiler.compile_module(tree, tree / "linux" / folder, rules.platform)
        script.load(module, f"{parameter}={','.join(values)}")

    if twins:  # First, as the enclaves' probes are waiting.
        load_ours("twin", "drivers", twins)
    for program, _ in native:
        for module in modules_by_program[program.name]:
            _check_native(program, module, script.modules)
            script.load(module)
    if any(driver.bus and driver.every_us for _, driver in native):
        script.load_debian([_TIMER])
        script.lines.append("mount -t configfs config /sys/kernel/config")
    if set(cards) - {driver.device for _, driver in native}:
        script.load_debian([_CARD_DRIVER])
    if cards:
        script.load_debian([_CAN_SOCKETS])
        load_ours("cards", "cards", cards)
    if chips:  # Last, so that the probes run beside init and not in it.
        load_ours("i2c-adapter", "chips", chips)
    return script.files() if drivers or cards else {}


def _twin(program: Program, driver: Driver) -> str:
    """A read may wait for one call into the driver that is under way, and is another itself."""
    return f"{program.name}:{-(-2 * driver.watchdog_us // 1000)}:{bool(driver.share):d}"


def _chip(program: Program, driver: Driver) -> str:
    i2c_id = driver.compatible.split(",", 1)[-1]
    if len(i2c_id) > _MOST_ID_BYTES or set(i2c_id) & set(',: "'):
        raise program.place.at("driver", "compatible").error(
            f"Linux cannot name a chip {i2c_id!r}: that takes up to {_MOST_ID_BYTES} bytes, "
            "with no comma, colon, space or quote"
        )
    return f"{program.name}:{i2c_id}:{driver.address:#x}:{driver.interrupt:d}"


def _check_native(program: Program, module: bytes, loaded: Mapping[str, bytes]) -> None:
    place = program.place.at("driver", "module")
    name = modinfo.fields(module).get("name", "")
    if not name.replace("_", "").isalnum():
        raise place.error(f"a module of '{program.name}' does not say what its name is")
    if name == _OURS or unsigned(loaded.get(name, module)) != unsigned(module):
        raise place.error(f"Linux already has another module called '{name}'")
    for needed in modinfo.dependencies(module):
        if needed != _OURS and needed not in loaded and needed not in debian.module_files():
            raise place.error(
                f"'{name}' needs the module '{needed}', which is neither Debian's nor listed "
                "before it"
            )
