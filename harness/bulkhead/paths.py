"""Where the sources that ship with the package are, and where a user's cache and keys go."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries the checkout's top-level folders inside the package.
ROOT = _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parents[1]
FIRMWARE = ROOT / "firmware"
ATTACKS = ROOT / "attacks"
DASHBOARDS = ROOT / "dashboards"
DATASETS = ROOT / "datasets"
EXAMPLES = ROOT / "examples"
INVENTORY = ROOT / "inventory"
SCENARIOS = ROOT / "scenarios"


def _user_folder(override: str, xdg: str, default: str, name: str) -> Path:
    if chosen := os.environ.get(override):
        return Path(chosen).absolute()
    return Path(os.environ.get(xdg) or Path.home() / default) / name


def cache_folder() -> Path:
    """Downloads and builds. Deleting it loses nothing but time."""
    return _user_folder("BULKHEAD_CACHE", "XDG_CACHE_HOME", ".cache", "bulkhead")


def key_folder() -> Path:
    """Development signing keys."""
    return _user_folder("BULKHEAD_KEYS", "XDG_DATA_HOME", ".local/share", "bulkhead/keys")
