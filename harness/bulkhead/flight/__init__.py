"""The host side of a flight: its plan, the simulated aircraft and world, and the judge."""
