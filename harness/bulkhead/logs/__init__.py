"""Flight logs from other tools, made into runs. docs/logs.md describes what is read."""
