"""Bulkhead's rig: builds the firmware, boots it, flies and attacks it, and reports the result."""
