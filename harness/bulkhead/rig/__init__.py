"""Boots a built system on QEMU, and records all that goes in and comes out."""
