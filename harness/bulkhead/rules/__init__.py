"""The rules file: who gets which CPU time, memory, devices and topics. See docs/rules.md."""

from bulkhead.rules.load import load_rules
from bulkhead.rules.model import (
    BOOT,
    LINUX,
    ZYGOTE,
    Bus,
    Channel,
    Chip,
    Client,
    Driver,
    Jar,
    Partition,
    Place,
    Program,
    Publisher,
    Rules,
    Share,
    Simulation,
    Static,
    Tenancy,
    Topic,
    TrustedApp,
)
from bulkhead.rules.platforms import PLATFORMS, QEMU, RPI4, TX2, Platform
from bulkhead.rules.rings import fixed_pages
from bulkhead.rules.table import pack_table
from bulkhead.rules.unprotected import as_linux_processes
from bulkhead.rules.wiring import Wiring

__all__ = [
    "BOOT",
    "LINUX",
    "PLATFORMS",
    "QEMU",
    "RPI4",
    "TX2",
    "ZYGOTE",
    "Bus",
    "Channel",
    "Chip",
    "Client",
    "Driver",
    "Jar",
    "Partition",
    "Place",
    "Platform",
    "Program",
    "Publisher",
    "Rules",
    "Share",
    "Simulation",
    "Static",
    "Tenancy",
    "Topic",
    "TrustedApp",
    "Wiring",
    "as_linux_processes",
    "fixed_pages",
    "load_rules",
    "pack_table",
]
