"""The dissertation's evaluation, redrawn from our runs beside what its text states."""
