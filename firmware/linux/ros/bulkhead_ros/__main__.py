"""python3 -m bulkhead_ros 1|2 FOLDER [OFFERED TOPIC]..."""

import sys
import time
from ctypes import CDLL
from pathlib import Path

from .bridge import SURVEY_S, Bridge
from .graph import Graph
from .kinds import Kinds
from .ledger import Ledger
from .mirror import Sides
from .topics import Bulkhead
from .wire import Version


def _join(version: Version) -> Graph:
    """A guest has the libraries of only one."""
    if version is Version.ROS1:
        from .ros1 import Ros1

        return Ros1()
    from .ros2 import Ros2

    return Ros2()


def main(version: str, folder: str, *offered: str) -> None:
    native = CDLL("libbulkhead.so")
    bulkhead = Bulkhead(native)
    kinds = Kinds(native, bulkhead.now_ns, lambda: time.time_ns() - bulkhead.now_ns())
    ledger = Ledger(bulkhead.log, Path(folder, "counts.json"))
    bridge = Bridge(Sides(bulkhead, _join(Version(int(version))), ledger), kinds, offered)
    while True:
        bridge.survey()
        bridge.pump_for(SURVEY_S)


if __name__ == "__main__":
    main(*sys.argv[1:])
