"""Faults to plant in a copy of the firmware, to show that a checker can fail."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from bulkhead.paths import FIRMWARE


@dataclass(frozen=True)
class Fault:
    file: str
    sound: str
    broken: str
    symptom: str  # what the checker has to say

    def plant(self, folder: Path) -> Path:
        """Returns the root of the changed copy."""
        tree = shutil.copytree(FIRMWARE, folder / "firmware", copy_function=shutil.copyfile)
        text = (tree / self.file).read_text()
        assert text.count(self.sound) == 1, f"the fault no longer applies to {self.file}"
        (tree / self.file).write_text(text.replace(self.sound, self.broken))
        return tree


def cases(faults: dict[str, Fault]) -> list:
    """Parameters for a test. The first is in every run of the tests, and the rest are nightly."""
    return [
        pytest.param(fault, id=name, marks=[pytest.mark.nightly] if place else [])
        for place, (name, fault) in enumerate(faults.items())
    ]
