"""Counts where the instructions of a run go."""
