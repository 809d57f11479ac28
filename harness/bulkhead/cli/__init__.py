"""The `bulkhead` command: one module for each of its subcommands."""
