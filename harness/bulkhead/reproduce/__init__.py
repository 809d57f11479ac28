"""Replays a run, and packs runs so that they replay anywhere."""
