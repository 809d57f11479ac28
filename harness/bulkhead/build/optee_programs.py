"""Our trusted applications (TAs), built with the user's development kit."""

import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from bulkhead.build.cache import cached
from bulkhead.build.compiler import compiler_version, included_by
from bulkhead.build.libteec import WARNINGS
from bulkhead.build.optee_images import KIT, OpteeImages
from bulkhead.build.tools import CROSS_PREFIX, run
from bulkhead.paths import FIRMWARE

# These are linked without their unwinding tables, as our enclaves are. No TA of 84 KB fits them.
_PRUNED = ("libutee.a", "libutils.a")


@dataclass(frozen=True)
class Ta:
    source: Path  # one C file
    uuid: str
    flags: str = "0"  # in C, such as "TA_FLAG_SINGLE_INSTANCE"
    stack_bytes: int = 8192
    heap_bytes: int = 32768
    include: Sequence[Path] = ()
    defines: Sequence[str] = ()  # NAME=VALUE


@dataclass(frozen=True)
class BuiltTa:
    signed: bytes
    elf: bytes  # stripped


def ta_flags(kit: Path) -> tuple[str, ...]:
    """Enough to read a TA's source. The kit's makefile gives those that compile it."""
    return ("-std=gnu11", "-DARM64=1", f"-isystem{kit}/include", f"-I{FIRMWARE}")


def _header_defines(ta: Ta) -> str:
    uuid = UUID(ta.uuid)
    low, middle, high = uuid.fields[:3]
    values = {
        "UUID": f"{{{low}u, {middle}, {high}, {{{', '.join(map(str, uuid.bytes[8:]))}}}}}",
        "FLAGS": f"({ta.flags})",
        "STACK_SIZE": ta.stack_bytes,
        "DATA_SIZE": ta.heap_bytes,
    }
    return "".join(f"#define TA_{name} {value}\n" for name, value in values.items())


def build_ta(images: OpteeImages, ta: Ta) -> BuiltTa:
    include = [ta.source.parent, *ta.include, FIRMWARE]
    defines = [f"-D{each}" for each in ta.defines]
    settings = f"srcs-y += ta.c\ncflags-y += {' '.join((*WARNINGS, *defines))}\n"
    settings += "".join(f"global-incdirs-y += include{n}\n" for n in range(len(include)))

    def make(output: Path) -> None:
        # The kit's makefile cannot take a space in a path, so it sees only links in a plain one.
        with tempfile.TemporaryDirectory(prefix="bulkhead-ta-", dir="/tmp") as name:
            stage = Path(name)
            links = {f"include{number}": folder for number, folder in enumerate(include)}
            for link, target in (links | {"kit": images.kit, "ta.c": ta.source}).items():
                (stage / link).symlink_to(target.absolute())
            (stage / "sub.mk").write_text(settings, encoding="utf-8")
            (stage / "user_ta_header_defines.h").write_text(_header_defines(ta), encoding="utf-8")
            elf = f"out/{ta.uuid}.stripped.elf"
            command = ["make", "-s", "-f", "kit/mk/ta_dev_kit.mk", "O=out", f"BINARY={ta.uuid}"]
            command += [f"CROSS_COMPILE={CROSS_PREFIX}", f"PYTHON3={shlex.quote(sys.executable)}"]
            for library in _PRUNED:
                run([f"{CROSS_PREFIX}objcopy", "-R.eh_frame", f"kit/lib/{library}", library], stage)
            run(
                [*command, "LDADD=-L.", elf],
                stage,
                env={"PATH": os.environ.get("PATH", os.defpath)},
            )
            (output / "ta.elf").write_bytes((stage / elf).read_bytes())

    flags = [*ta_flags(images.kit), *defines, *(f"-I{folder}" for folder in include)]
    inputs = [compiler_version(), images.hashes[KIT], *_PRUNED, settings, _header_defines(ta)]
    folder = cached("optee-ta", [*inputs, *included_by([ta.source], flags)], make)
    elf = (folder / "ta.elf").read_bytes()
    return BuiltTa(sign_ta(images, ta.uuid, elf), elf)


def sign_ta(images: OpteeImages, uuid: str, elf: bytes) -> bytes:
    """With the kit's own script and key."""

    def make(folder: Path) -> None:
        (folder / "ta.elf").write_bytes(elf)
        script, key = images.kit / "scripts/sign_encrypt.py", images.kit / "keys/default_ta.pem"
        files = ("--in", "ta.elf", "--out", "signed.ta")
        run([sys.executable, "-B", script, "--key", key, "--uuid", uuid, *files], folder)
        (folder / "ta.elf").unlink()

    folder = cached("optee-signed", [images.hashes[KIT], uuid, elf], make)
    return (folder / "signed.ta").read_bytes()
