"""The flight battery, which drains with the work that the rotors do."""

from bulkhead.flight.airframe import STEP_S

CAPACITY_MAH = 5_000
_FULL_MV, _EMPTY_MV = 12_600, 10_500


class Battery:
    def __init__(self, percent: float, hover_minutes: float) -> None:
        self.percent = percent
        self.current_ma = 0.0
        self._hover_ma = CAPACITY_MAH * 60 / hover_minutes

    @property
    def voltage_mv(self) -> float:
        return _EMPTY_MV + (_FULL_MV - _EMPTY_MV) * self.percent / 100

    def step(self, effort: float) -> None:
        """An effort of one is a hover in still air."""
        self.current_ma = effort * self._hover_ma
        drawn_mah = self.current_ma * STEP_S / 3600
        self.percent = max(0.0, self.percent - 100 * drawn_mah / CAPACITY_MAH)
