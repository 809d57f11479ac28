"""What the bridge tells of its work. No flood of messages or of names makes it grow without end."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

PASSED = TO_ROS, FROM_ROS = "to_ros", "from_ros"
DROPPED = MALFORMED, OVERSIZE, OVER_RATE, OVERRUN = "malformed", "oversize", "over_rate", "overrun"

_FORMAT_VERSION = 1
_MOST_NAMES = 256
_OTHERS = "*"


class Ledger:
    def __init__(self, log: Callable[[str], None], counts_file: Path) -> None:
        self.log, self._file = log, counts_file
        self._said: set[str] = set()
        self._counts: dict[str, Counter[str]] = {}
        self._dropping: set[str] = set()

    def log_once(self, line: str) -> None:
        if len(self._said) >= _MOST_NAMES:
            line = "no more refusals are logged"
        if line not in self._said:
            self._said.add(line)
            self.log(line)

    def count(self, topic: str, fate: str, messages: int = 1) -> None:
        if not messages:
            return
        if topic not in self._counts:
            topic = topic if len(self._counts) < _MOST_NAMES else _OTHERS
            self._counts.setdefault(topic, Counter())
        self._counts[topic][fate] += messages
        if fate in DROPPED:
            self._dropping.add(topic)

    def report(self) -> None:
        """Logs the totals of each topic that has dropped more, and writes down all counts."""
        for topic in sorted(self._dropping):
            counts = self._counts[topic]
            dropped = ", ".join(f"{counts[fate]} {fate}" for fate in DROPPED if counts[fate])
            self.log(f"{topic} has dropped {dropped}")
        self._dropping.clear()
        draft = self._file.with_suffix(".partial")
        draft.write_text(json.dumps({"version": _FORMAT_VERSION, "topics": self._counts}) + "\n")
        draft.replace(self._file)
