"""What each platform has for the rules to share out."""

from dataclasses import dataclass

from bulkhead.abi import abi, board
from bulkhead.errors import InputError
from bulkhead.rules.wiring import Wiring

_SERIAL_DEVICES = ("autopilot", "lidar", "aux", "shell")
# On a slower link, a flood from Linux would hold the autopilot's bytes up for over 35 ms.
_SLOWEST_LINK_BAUD, _FASTEST_LINK_BAUD = 921_600, 3_000_000


@dataclass(frozen=True)
class Platform:
    name: str  # of its folder in firmware/kernel/platform
    drivers: tuple[str, ...]  # of firmware/kernel/drivers
    console: str  # as Linux's command line names it
    devices: tuple[str, ...] = _SERIAL_DEVICES  # in the order of the kernel's table
    rig_devices: tuple[str, ...] = ("shell",)  # those that Linux always has, and rules cannot name
    cards: tuple[str, ...] = ()  # those of its buses whose owner has the registers
    line_bytes_per_s: int = 115200 // 10  # what each serial device carries, at ten bits a byte
    uarts: tuple[int, ...] = ()  # a board's, for the secure side
    wiring: Wiring | None = None  # a board's, in a robot
    shared_pins: tuple[tuple[int, str], ...] = ()  # a UART and a bus that exclude each other
    caveat: str = ""  # what a user of its build must be told

    @property
    def folders(self) -> tuple[str, ...]:
        """Of firmware/kernel/platform."""
        return ("common", self.name) if self.wiring else (self.name,)

    @property
    def buses(self) -> tuple[str, ...]:
        return self.devices[len(_SERIAL_DEVICES) :]

    @property
    def lines(self) -> tuple[str, ...]:
        """For each of `devices`, the platform's own name for it, which the rules may replace."""
        return (*_SERIAL_DEVICES, *self.buses)

    @property
    def serial_lines(self) -> tuple[str, ...]:
        """Those that the rules share out."""
        return tuple(each for each in _SERIAL_DEVICES if each not in self.rig_devices)

    @property
    def pool_bytes(self) -> int:
        """The secure memory that is left beside the kernel."""
        return board(self.name)["BOARD_POOL_BYTES"]

    @property
    def fenced_bytes(self) -> int:
        """Ordinary RAM that only the fence keeps from Linux."""
        return board(self.name)["BOARD_FENCED_POOL_BYTES"]

    def check_wiring(self, wiring: Wiring, cores: int = 1) -> None:
        users = dict(wiring.uarts)
        wired = self.serial_lines
        if strays := sorted(users.keys() - set(wired)):
            raise InputError(f"{strays[0]!r} cannot have a UART; {', '.join(wired)} can")
        if wiring.link_uart is not None:
            users["the link"] = wiring.link_uart
            if not _SLOWEST_LINK_BAUD <= wiring.link_baud <= _FASTEST_LINK_BAUD:
                raise InputError(
                    f"the link cannot run at {wiring.link_baud:,} baud; it takes"
                    f" {_SLOWEST_LINK_BAUD:,} to {_FASTEST_LINK_BAUD:,}"
                )
            if cores >= abi()["BH_MAX_CORES"]:
                raise InputError(
                    f"under the rig, the last core of {self.name} serves the link, which leaves"
                    f" {cores - 1} for the rules; these use {cores}"
                )
        for name, uart in users.items():
            if uart not in self.uarts:
                known = ", ".join(map(str, self.uarts))
                raise InputError(f"{name} is on UART {uart}, but {self.name} offers only {known}")
            if (first := next(each for each in users if users[each] == uart)) != name:
                raise InputError(f"{first} and {name} are both on UART {uart}")


_CAN_CARDS = ("can0", "can1")
QEMU = Platform(
    "qemu",
    drivers=("gic", "ns16550", "wires"),
    console="ttyAMA0",
    devices=(*_SERIAL_DEVICES, *_CAN_CARDS),
    cards=_CAN_CARDS,
)
RPI4 = Platform(
    "rpi4",
    drivers=("bcm2711_i2c", "bcm2711_spi", "bus", "fdt", "frame", "gic", "link", "pl011", "wires"),
    console="ttyS0,115200",
    devices=(*_SERIAL_DEVICES, "spi", "i2c"),
    uarts=(0, 2, 3, 4, 5),
    shared_pins=((4, "spi"),),
    wiring=Wiring(uarts={"autopilot": 3, "lidar": 5, "aux": 2}),
)
TX2 = Platform(
    "tx2",
    drivers=("frame", "gic", "link", "wires"),
    console="ttyS0,115200",
    uarts=(1, 2, 3),
    wiring=Wiring(uarts={"autopilot": 2, "lidar": 1}),
    caveat="builds and packs, never booted; its random numbers are not fit for keys",
)
PLATFORMS = {each.name: each for each in (QEMU, RPI4, TX2)}
