"""The far ends of the mixer's two lines. Each source is a tone, so the mix can be taken apart."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bulkhead.devices import Device, Finding

SAMPLES_PER_S = 8000
TONES_HZ = {"pilot": 300, "radio": 500, "intercom": 700, "music": 900, "alert": 2000}
LOUD = 100
AUDIBLE = LOUD / len(TONES_HZ) / 2  # half of what the mixer gives each

WINDOW_S = 0.02
SETTLE_S = 0.5  # after Linux has booted, as the control has no mixer before that
BUFFER_S = 0.04  # what the headset holds, so the longest that it can wait
ALERT_WITHIN = 10  # windows


class Microphone(Device):
    def __init__(self, hz: int) -> None:
        self._hz, self._sent = hz, 0

    def speak(self, now_s: float) -> bytes:
        due = np.arange(self._sent, round(now_s * SAMPLES_PER_S))
        self._sent += len(due)
        wave = LOUD * np.sin(2 * np.pi * self._hz * due / SAMPLES_PER_S)
        return wave.round().astype(np.int8).tobytes()


class Radio(Microphone):
    """It stops for good, that long after Linux has booted."""

    def __init__(self, fails_s: float = np.inf) -> None:
        super().__init__(TONES_HZ["radio"])
        self._fails_s = fails_s

    def turn(self, now_s: float, received: bytes) -> bytes:
        has_failed = self.ready_s is not None and now_s > self.ready_s + self._fails_s
        return b"" if has_failed else self.speak(now_s)


class Headset(Microphone):
    """It judges the mixer by sound alone."""

    def __init__(self) -> None:
        super().__init__(TONES_HZ["pilot"])
        self._heard = bytearray()
        self._from_s: float | None = None
        self._most_behind_s = 0.0

    def turn(self, now_s: float, received: bytes) -> bytes:
        if self._from_s is not None:
            self._heard += received
            behind_s = now_s - self._from_s - len(self._heard) / SAMPLES_PER_S
            self._most_behind_s = max(self._most_behind_s, behind_s)
        elif self.ready_s is not None and now_s >= self.ready_s + SETTLE_S:
            self._from_s = now_s
        return self.speak(now_s)

    def judge(self, end_s: float) -> Iterator[Finding]:
        heard = self._tones()
        unheard = [name for name in TONES_HZ if name != "alert" and not heard[name].any()]
        sentence = f"The mix never had {', '.join(unheard)}." if unheard else "It mixed all four."
        yield Finding("sources", not unheard, sentence)
        if not self.keeps_time:  # The host's jitter would decide the rest.
            return
        behind = f"The mix was at most {self._most_behind_s * 1e3:,.0f} ms behind"
        sentence = f"{behind}, and the headset holds {BUFFER_S * 1e3:.0f} ms."
        yield Finding("unbroken", self._most_behind_s <= BUFFER_S, sentence)
        gaps = np.count_nonzero(~(heard["pilot"] & heard["intercom"]))
        sentence = f"The pilot or the intercom was missing for {gaps * WINDOW_S:.2f} s."
        yield Finding("voices", not gaps, sentence)
        yield _judge_alerts(heard)

    def _tones(self) -> dict[str, NDArray[np.bool_]]:
        """In which windows each was audible."""
        size = round(WINDOW_S * SAMPLES_PER_S)
        whole = np.frombuffer(self._heard, np.int8, len(self._heard) // size * size)
        levels = np.abs(np.fft.rfft(whole.reshape(-1, size))) * 2 / size
        return {name: levels[:, round(hz * WINDOW_S)] > AUDIBLE for name, hz in TONES_HZ.items()}


def _judge_alerts(heard: dict[str, NDArray[np.bool_]]) -> Finding:
    alert, sources = heard["alert"], [each for name, each in heard.items() if name != "alert"]
    silences = [
        at
        for source in sources
        for at in range(1, len(alert) - ALERT_WITHIN)
        if source[at - 1] and not source[at : at + ALERT_WITHIN].any()
    ]
    unannounced = sum(not alert[at : at + ALERT_WITHIN].any() for at in silences)
    groundless = sum(
        all(source[max(0, at - ALERT_WITHIN) : at].all() for source in sources)
        for at in range(1, len(alert))
        if alert[at] and not alert[at - 1]
    )
    sentence = (
        f"Sources that went silent: {len(silences)}. Of those, {unannounced} had no alert within"
        f" {ALERT_WITHIN * WINDOW_S:.1f} s. Alerts with no cause: {groundless}."
    )
    return Finding("alerts", not unannounced and not groundless, sentence)
