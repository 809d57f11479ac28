"""Flights and attacks: what to boot, what to do to it, and the verdict."""
