"""The OP-TEE and TF-A images that a user has built: checked, identified and packed for QEMU."""

import hashlib
import os
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from bulkhead.build.cache import digest
from bulkhead.errors import InputError, reading

VARIABLE = "BULKHEAD_OPTEE"
KIT = "export-ta_arm64"
# OP-TEE refuses to share Linux's pages in this range, whether or not it uses the range itself.
STATIC_SHARED = range(0x42000000, 0x42200000)
NOTIFICATION = "CFG_CORE_ASYNC_NOTIF_GIC_INTID"  # which Linux's driver needs, unless it is 0
FIRST_SHARED_INTID = 32

_HEADER, _CORE = "tee-header_v2.bin", "tee-pager_v2.bin"
_IMAGES = ("bl1.bin", "bl2.bin", "bl31.bin", _HEADER, _CORE)
_OPTIONS = f"{KIT}/host_include/conf.mk"
_KIT_FILES = (
    *("mk/ta_dev_kit.mk", "include/tee_internal_api.h", "lib/libutee.a"),
    *("keys/default_ta.pem", "scripts/sign_encrypt.py"),
)
_CONTENTS = (
    "The folder must hold bl1.bin, bl2.bin and bl31.bin of TF-A (PLAT=qemu, SPD=opteed, GICv2),"
    f" and {_HEADER}, {_CORE} and the folder {KIT} of OP-TEE (vexpress-qemu_armv8a, GICv2)"
)
# What the rig's machine and device tree take for granted. An option that is not set is "n".
_NEEDED = {
    "PLATFORM_FLAVOR": "qemu_armv8a",
    "CFG_ARM64_core": "y",
    "CFG_ARM_GICV3": "n",
    "CFG_CORE_FFA": "n",
    "CFG_WITH_PAGER": "n",
    "CFG_CORE_DYN_SHM": "y",
    "CFG_REE_FS_TA": "y",
    "CFG_SHMEM_START": f"{STATIC_SHARED.start:#010x}",
    "CFG_SHMEM_SIZE": f"{len(STATIC_SHARED):#010x}",
}

_TF_A_VERSION = re.compile(rb"v(\d+\.\d+(?:\.\d+)?) ?\((release|debug)\):")
_TF_A_GREETINGS = {"bl1.bin": b"BL1: %s", "bl2.bin": b"BL2: %s", "bl31.bin": b"BL31: %s"}
_OPTEE_HEADER = struct.Struct("<4sBB6x12xI")  # magic, version, architecture; the core's size

# TF-A's firmware image package, and where its QEMU platform looks for it.
_PACKAGE_OFFSET = 0x40000
_PACKAGE_HEADER = struct.pack("<IIQ", 0xAA640001, 1, 0)
_PACKAGE_ENTRY = struct.Struct("<16sQQ8x")
_PACKAGE_IDS = {
    "bl2.bin": UUID("5ff9ec0b-4d22-3e4d-a544-c39d81c73f0a"),
    "bl31.bin": UUID("47d4086d-4cfe-9846-9b95-2950cbbd5a00"),
    _HEADER: UUID("05d0e189-53dc-1347-8d2b-500a4b7a3e38"),
    _CORE: UUID("0b70c29b-2a5a-7840-9f65-0a5682738288"),
}
_NORMAL_WORLD_ID = UUID("d6d0eea7-fcea-d54b-9782-9934f234b6e4")


@dataclass(frozen=True)
class OpteeImages:
    kit: Path
    images: Mapping[str, bytes]
    hashes: Mapping[str, str]  # SHA-256 of each image, and a digest of the kit
    versions: Mapping[str, str]  # of "optee" and "tf-a"
    options: Mapping[str, str]  # OP-TEE's, but for those that are "n", and TF_A_BUILD

    def flash(self, normal_world: bytes) -> bytes:
        """What QEMU boots. TF-A ends by running `normal_world` at EL2."""
        parts = {key: self.images[name] for name, key in _PACKAGE_IDS.items()}
        parts |= {_NORMAL_WORLD_ID: normal_world, UUID(int=0): b""}
        table, offset = _PACKAGE_HEADER, len(_PACKAGE_HEADER) + len(parts) * _PACKAGE_ENTRY.size
        for key, part in parts.items():
            table += _PACKAGE_ENTRY.pack(key.bytes, offset, len(part))
            offset += len(part)
        first = self.images["bl1.bin"].ljust(_PACKAGE_OFFSET, b"\0")
        return first + table + b"".join(parts.values())


def given_folder(option: Path | None) -> Path | None:
    """The option's, or else the environment's."""
    return option or (Path(named) if (named := os.environ.get(VARIABLE)) else None)


def find_images(option: Path | None) -> OpteeImages:
    folder = given_folder(option)
    if folder is None:
        raise _refusal(f"OP-TEE's images are yours to build: give --optee DIR or set {VARIABLE}")
    if not folder.is_dir():
        raise _refusal("not a folder" if folder.exists() else "there is no such folder", folder)
    names = (*_IMAGES, _OPTIONS, *(f"{KIT}/{name}" for name in _KIT_FILES))
    if missing := [name for name in names if not (folder / name).is_file()]:
        if not (folder / KIT).is_dir():
            missing = [name for name in missing if not name.startswith(KIT)] + [KIT]
        raise _refusal(f"it lacks {', '.join(missing)}", folder)
    images = {name: _read(folder / name) for name in _IMAGES}
    options = _checked_options(folder / _OPTIONS)
    _check_optee(images, folder)
    tf_a, build = _tf_a_version(images, folder)
    hashes = {name: hashlib.sha256(image).hexdigest() for name, image in images.items()}
    return OpteeImages(
        kit=(folder / KIT).absolute(),
        images=images,
        hashes=hashes | {KIT: digest([folder / KIT])},
        versions={"optee": _optee_version(images[_CORE], options), "tf-a": tf_a},
        options=options | {"TF_A_BUILD": build},
    )


def _refusal(cause: str, path: Path | None = None) -> InputError:
    return InputError(f"{cause}. {_CONTENTS}", path)


def _read(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def _checked_options(path: Path) -> dict[str, str]:
    text = _read(path).decode(errors="replace")
    lines = re.findall(r"^(CFG_\w+|PLATFORM_FLAVOR) *[:?]?= *(.*)$", text, re.MULTILINE)
    options = {name: value.strip() for name, value in sorted(lines)}
    options = {name: value for name, value in options.items() if value not in ("", "n")}
    if not {"CFG_OPTEE_REVISION_MAJOR", "CFG_OPTEE_REVISION_MINOR"} <= options.keys():
        raise _refusal("not the options of an OP-TEE build", path)
    for name, due in _NEEDED.items():
        if (found := options.get(name, "n")) != due:
            raise _refusal(f"OP-TEE was built with {name}={found}, and the rig needs {due}", path)
    intid = options.get(NOTIFICATION, "0")
    if not re.fullmatch("[0-9]{1,3}", intid) or 0 < int(intid) < FIRST_SHARED_INTID:
        raise _refusal(f"{NOTIFICATION}={intid} is not a shared interrupt's number", path)
    return options


def _check_optee(images: Mapping[str, bytes], folder: Path) -> None:
    header = images[_HEADER].ljust(_OPTEE_HEADER.size, b"\0")
    *identity, core_bytes = _OPTEE_HEADER.unpack_from(header)
    if identity != [b"OPTE", 2, 1]:
        raise _refusal("not the version 2 header of a 64-bit OP-TEE", folder / _HEADER)
    if core_bytes != len(images[_CORE]):
        cause = f"it has {len(images[_CORE]):,} bytes, and {_HEADER} says {core_bytes:,}"
        raise _refusal(cause, folder / _CORE)


def _tf_a_version(images: Mapping[str, bytes], folder: Path) -> tuple[str, str]:
    """Its number, and "release" or "debug"."""
    found = {}
    for name, greeting in _TF_A_GREETINGS.items():
        version = _TF_A_VERSION.search(images[name])
        if not version or greeting not in images[name] or images[name].startswith(b"\x7fELF"):
            cause = f"not TF-A's {name}, or built with a LOG_LEVEL too low to hold its version"
            raise _refusal(cause, folder / name)
        found[name] = (version[1].decode(), version[2].decode())
    if len(set(found.values())) > 1:
        each = ", ".join(f"{name} is {' '.join(version)}" for name, version in found.items())
        raise _refusal(f"TF-A's images are of different builds: {each}", folder)
    if b"opteed_fast" not in images["bl31.bin"]:
        raise _refusal("it was built without SPD=opteed", folder / "bl31.bin")
    if len(images["bl1.bin"]) > _PACKAGE_OFFSET:
        raise _refusal("too large for TF-A's first stage alone", folder / "bl1.bin")
    return found["bl31.bin"]


def _optee_version(core: bytes, options: Mapping[str, str]) -> str:
    """The options have only two of its numbers. The core may have the rest."""
    short = ".".join(options[f"CFG_OPTEE_REVISION_{part}"] for part in ("MAJOR", "MINOR"))
    whole = re.search(rb"\0(%s\.\d[\w.+-]*)[ \0]" % re.escape(short.encode()), core)
    return whole[1].decode() if whole else short
