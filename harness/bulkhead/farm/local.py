"""The farm of a user who has no inventory: two QEMU workers on this machine."""

import sys
from pathlib import Path

from bulkhead.build.cache import cached_text
from bulkhead.farm.playbook import as_literal_json
from bulkhead.paths import cache_folder

WORKERS = ("local-1", "local-2")


def local_farm() -> Path:
    """Its inventory."""
    hosts = {name: {"worker_folder": str(cache_folder() / "workers" / name)} for name in WORKERS}
    shared = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "worker_python": sys.executable,
        "worker_slots": 1,
    }
    text = as_literal_json({"qemu_workers": {"hosts": hosts, "vars": shared}})
    return cached_text("local-farm", "local-farm.json", text)
