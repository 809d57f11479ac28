"""What can be told of a program from its own source files."""

from pathlib import Path

IO_HEADER = "bulkhead_io.h"


def names_io_library(source: Path) -> bool:
    """`source` is a C file or a folder of them."""
    files = source.glob("*.[ch]") if source.is_dir() else [source]
    return any(IO_HEADER.encode() in file.read_bytes() for file in files)
