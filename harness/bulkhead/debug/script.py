"""The script that connects gdb to a guest, and loads the symbols of its kernel and enclaves."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bulkhead.debug.relay import COMMAND
from bulkhead.errors import InputError
from bulkhead.symbols.booted import Symbols

# The fields of stub.Layout. They are read before an enclave's types can have these names too.
_LAYOUT = (
    "&cores[0].arch.loaded",
    "sizeof cores[0]",
    "&((struct thread *)0)->task",
    "&((struct task *)0)->program",
)


def _quoted(path: Path) -> str:
    if any(each in str(path) for each in ("\n", "\r", "$arg")):
        raise InputError("gdb's script cannot name this path", path)
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _choice(name: str, symbols: Symbols, kernel: Symbols) -> Iterator[str]:
    yield f"define enclave {name}"
    yield f"  monitor {COMMAND} enclave {name}"
    yield "  with confirm off -- unset substitute-path"
    for old, new in dict.fromkeys((*symbols.moves, *kernel.moves)):
        yield f"  set substitute-path {_quoted(old)} {_quoted(new)}"
    yield f"  with confirm off -- exec-file {_quoted(symbols.elf)}"
    yield f"  with confirm off -- symbol-file -readnow {_quoted(symbols.elf)}"
    yield f"  echo Breakpoints are now for the enclave {name}, and for the kernel.\\n"
    yield "end"
    yield f"document enclave {name}"
    yield f"Load the symbols of {name}, and stop in no other enclave."
    yield "end"


def gdb_script(socket: Path, kernel: Symbols, enclaves: Mapping[str, Symbols]) -> str:
    """The first enclave is chosen."""
    _quoted(socket)
    lines = [
        "set architecture aarch64",
        "set osabi none",
        "set trust-readonly-sections on",  # An enclave's code is not mapped until it runs.
        *(f"set substitute-path {_quoted(old)} {_quoted(new)}" for old, new in kernel.moves),
        f"exec-file {_quoted(kernel.elf)}",
        # Unless gdb reads it all now, it knows no function that was always inlined, such as main.
        f"with confirm off -- add-symbol-file -readnow {_quoted(kernel.elf)}",
        f"target remote {socket}",
        f'eval "monitor {COMMAND} layout{" %lx" * len(_LAYOUT)}", {", ".join(_LAYOUT)}',
        "define-prefix enclave",
        *(line for name, each in enclaves.items() for line in _choice(name, each, kernel)),
    ]
    if enclaves:
        lines += [f"enclave {next(iter(enclaves))}"]
        lines += [f"echo `enclave NAME` chooses another: {', '.join(enclaves)}.\\n"]
    return "\n".join([*lines, "echo The guest waits at reset. `continue` starts it.\\n", ""])
