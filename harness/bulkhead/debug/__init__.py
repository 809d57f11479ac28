"""Backtraces of faults, and gdb."""
