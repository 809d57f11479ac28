"""A real ArduCopter, or its SITL, in place of our simulator: see docs/autopilot.md."""
