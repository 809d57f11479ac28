"""What is at the far end of the serial line, and what it finds at the end of a run."""

from collections.abc import Iterator

from bulkhead.devices import Device, Finding

HEATING_C_PER_S = 20
COOLING_C_PER_S = 15


class Heater(Device):
    """A heater with a thermometer. It sends whole degrees, a line each, and obeys `1` and `0`."""

    def __init__(self, wanted_c: float, tolerance_c: float) -> None:
        self.wanted_c, self.tolerance_c = wanted_c, tolerance_c
        self.celsius = self.lowest_c = self.highest_c = wanted_c
        self.is_on = False
        self.last_turn_s = 0.0

    def turn(self, now_s: float, received: bytes) -> bytes:
        # Until Linux has booted the temperature stands still, as a control runs nothing before.
        if self.ready_s is not None:
            rate = HEATING_C_PER_S if self.is_on else -COOLING_C_PER_S
            self.celsius = max(0, self.celsius + rate * (now_s - self.last_turn_s))
            self.lowest_c = min(self.lowest_c, self.celsius)
            self.highest_c = max(self.highest_c, self.celsius)
        self.last_turn_s = now_s
        if received:
            self.is_on = received.endswith(b"1")
        return b"%d\n" % round(self.celsius)

    def judge(self, end_s: float) -> Iterator[Finding]:
        low_c, high_c = self.wanted_c - self.tolerance_c, self.wanted_c + self.tolerance_c
        yield Finding(
            name="temperature",
            held=low_c <= self.lowest_c and self.highest_c <= high_c,
            sentence=(
                f"The temperature went from {self.lowest_c:.1f} to {self.highest_c:.1f} C,"
                f" and {low_c:g} to {high_c:g} is allowed."
            ),
        )
