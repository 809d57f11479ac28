"""Runs as they are stored, and the reports that show them."""
