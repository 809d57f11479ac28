"""From rules and sources to all that a machine boots."""

import gzip
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bulkhead.abi import board
from bulkhead.build import (
    client,
    compiler,
    debian,
    driver_linux,
    drivers,
    guards,
    tee_linux,
    tenants,
)
from bulkhead.build.cache import cached
from bulkhead.build.compiler import Binary
from bulkhead.build.device_key import DeviceKey
from bulkhead.build.driver_runtime import runtime_unit
from bulkhead.build.fit import (
    check_boot_fits,
    check_clients_fit,
    check_payloads_fit,
    check_zygote_fits,
    data_bytes,
)
from bulkhead.build.image import Identity, board_image, identity_of, qemu_image
from bulkhead.build.initramfs import pack_initramfs
from bulkhead.build.keyring import ExperimentKeyring, Keyring
from bulkhead.build.keys import fingerprint, public_pem
from bulkhead.build.linux import check_files_fit, checked_linux, device_tree
from bulkhead.build.ros import Ros
from bulkhead.build.signing import sign_image
from bulkhead.build.static import pack_settings, payload_for, static_process
from bulkhead.build.tenant_os import os_unit
from bulkhead.build.verifying import Image, refusal
from bulkhead.errors import InputError, RigError
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.rules import (
    LINUX,
    QEMU,
    ZYGOTE,
    Driver,
    Platform,
    Program,
    Rules,
    Wiring,
    pack_table,
)
from bulkhead.rules.devices import check_pins
from bulkhead.rules.drivers import RUNTIME as DRIVER_RUNTIME
from bulkhead.rules.tenants import TENANT_OS

# Linux boots quietly, so without this a board's console that is dead would look like any other.
CONSOLE_MARK = "bulkhead: console"


@dataclass(frozen=True)
class Extras:
    """What an experiment adds to the system that the rules describe."""

    settings: Mapping[str, bytes] = field(default_factory=dict)  # by program
    patches: Sequence[Path] = ()
    linux_programs: Sequence[Path] = ()  # sources; each becomes /bin/NAME
    linux_modules: Sequence[Path] = ()  # folders; each becomes /lib/modules/NAME.ko
    linux_files: Mapping[str, bytes] = field(default_factory=dict)
    ros: Ros | None = None
    # By enclave. A driver's is one module, in place of those of its rules, and is not checked.
    payloads: Mapping[str, bytes] = field(default_factory=dict)
    bulk_ram: bool = False  # more memory for Linux, on this host's QEMU alone
    boot_options: Sequence[str] = ()  # for Linux's command line
    skipped_turns: int = 0  # in lockstep, between two that are taken
    signed: Mapping[str, Image] = field(default_factory=dict)  # elsewhere, by enclave
    keyring: Keyring | None = None  # to sign the others


@dataclass(frozen=True)
class System:
    FILES: ClassVar = ("firmware.bin", "initramfs.cpio", "linux.dtb")

    firmware: bytes  # monitor, kernel, rules table, loader and stored images
    initramfs: bytes
    tree: bytes
    linux: Path
    cores: int = 1
    symbols: Mapping[str, Path] = field(default_factory=dict)  # ELF files, by program
    public_keys: Mapping[str, bytes] = field(default_factory=dict)  # as PEM, by partition
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # of those
    development_keys: tuple[str, ...] = ()  # the partitions that have one
    device_key: DeviceKey | None = None  # with tenants
    platform: Platform = QEMU
    wiring: Wiring | None = None  # a board's
    bulk_ram: bool = False
    resumable: bool = False  # whether a snapshot may stand in for its boot

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file that it boots."""
        with self.linux.open("rb") as file:
            linux = hashlib.file_digest(file, "sha256").hexdigest()
        own = {name: hashlib.sha256(content).hexdigest() for name, content in self.files().items()}
        return own | {"linux": linux}

    @cached_property
    def identity(self) -> Identity:
        """What a board that has booted it says."""
        return identity_of(self.firmware, self.linux.read_bytes(), self.platform)

    def files(self) -> dict[str, bytes]:
        return dict(zip(self.FILES, (self.firmware, self.initramfs, self.tree), strict=True))


def build_system(
    rules: Rules,
    extras: Extras | None = None,
    seed: int = 0,
    linux: Path | None = None,
    wiring: Wiring | None = None,
) -> System:
    """`wiring` is for a board, and by default is that of a robot, with no link to the rig."""
    extras, platform = extras or Extras(), rules.platform
    at, wiring = board(platform.name), wiring or platform.wiring
    if wiring:
        platform.check_wiring(wiring, rules.cores)
        check_pins(rules, wiring)
    for image in extras.signed.values():
        _check_signed(image, rules, extras.settings.get(image.name, b""))
    linux = checked_linux(linux, platform) if linux else debian.linux().image
    tree = compiler.patched_tree(extras.patches)
    tools = {"bulkhead-proxy": FIRMWARE / "linux/proxy"} | {
        source.stem: source for source in extras.linux_programs
    }
    modules = {"bulkhead": tree / "linux/module"} | {
        folder.name: folder for folder in extras.linux_modules
    }

    borrowers = (each for each in rules.programs if each.shared_bytes and each.source != TENANT_OS)
    has_portals = any(not rules.channel_of(each.name) for each in borrowers)
    driver_modules = {
        each.name: _modules_of(tree, rules, each, each.driver, extras.payloads.get(each.name))
        for each in rules.programs
        if each.driver and each.name not in extras.signed
    }

    def compile_tool(source: Path) -> Binary:
        return compiler.compile_unit(tree, compiler.program_unit(tree, source, as_process=True))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        kernel_unit = compiler.kernel_unit(tree, platform, extras.bulk_ram)
        kernel = pool.submit(compiler.compile_unit, tree, kernel_unit)
        loader = pool.submit(compiler.compile_unit, tree, compiler.loader_unit(tree))
        built_modules = pool.map(
            partial(compiler.compile_module, tree, platform=platform), modules.values()
        )
        built_tools = pool.map(compile_tool, tools.values())
        compiled = [each for each in rules.programs if not (each.is_process and each.static)]
        compiled = [each for each in compiled if each.name not in extras.signed]
        built = pool.map(lambda program: _compile_program(tree, rules, program), compiled)
        binaries = {each.name: binary for each, binary in zip(compiled, built, strict=True)}

    loaded = binaries | {name: _program_of(image) for name, image in extras.signed.items()}
    driver_files = driver_linux.linux_files(tree, rules, driver_modules)
    drivers_script = driver_linux.SCRIPT if driver_files else None
    guard_files = guards.linux_files(tree, rules, drivers_script)
    first_script = guards.SCRIPT if guard_files else drivers_script
    files = {
        "init": (tree / "linux/init").read_bytes(),
        "etc/bulkhead/system": _describe_to_init(rules, first_script),
        **{f"bin/{name}": each.stripped for name, each in zip(tools, built_tools, strict=True)},
        **{f"lib/modules/{name}.ko": ko for name, ko in zip(modules, built_modules, strict=True)},
        **({"etc/bulkhead/portals": b""} if has_portals else {}),
        **driver_files,
        **(extras.ros.files(rules) if extras.ros else {}),
    }
    guards.check_names(rules, files)
    files |= guard_files
    keyring, device_key = extras.keyring or ExperimentKeyring(), None
    if tenancy := rules.tenancy:
        files |= tenants.tenant_files(tree, rules, tenancy, data_bytes(loaded[ZYGOTE]), files)
        device_key = keyring.device_key(rules.partition(tenancy.partition))
    files |= extras.linux_files
    stored = {}
    for program in rules.programs:
        name, own_modules = program.name, driver_modules.get(program.name, ())
        settings = _settings(rules, program, extras.settings.get(name, b""), map(len, own_modules))
        if program.is_process and program.static:
            files |= static_process(program, program.static)
            continue
        if not program.signer:
            files[f"lib/bulkhead/{name}"] = binaries[name].stripped
            files[f"etc/bulkhead/{name}.settings"] = settings
            continue
        if name in extras.signed:
            stored[name] = extras.signed[name].content
        else:
            key = keyring.private(rules.partition(program.signer))
            payload = drivers.pack_payload(own_modules) or extras.payloads.get(name, b"")
            stored[name] = _signed(program, key, binaries[name], settings, payload)
        if program.guarded_by or LINUX in program.started_by:
            files[f"lib/bulkhead/{name}.img"] = stored[name]
    check_boot_fits(rules, loaded, stored)
    check_payloads_fit(rules, loaded, stored)
    check_clients_fit(rules, stored)
    if tenancy:
        check_zygote_fits(tenancy, loaded[ZYGOTE], stored[ZYGOTE])

    owners = [rules.partition(each.partition) for each in rules.programs if not each.is_process]
    keys = {each.name: keyring.public(each) for each in owners}
    development = dict.fromkeys(each.name for each in owners if keyring.is_development(each))
    public = {name: key.public_bytes_raw() for name, key in keys.items()}
    initramfs = pack_initramfs(files)
    if len(initramfs) > at["BOARD_FLASH_BYTES"] // 2 and wiring:
        initramfs = gzip.compress(initramfs, mtime=0)  # A board's image has to hold it.
    check_files_fit(len(initramfs), rules)
    in_a_robot = wiring is not None and wiring.link_uart is None
    linux_tree = device_tree(
        len(initramfs), None if in_a_robot else seed, rules, extras.bulk_ram, extras.boot_options
    )
    # A board's loader brings only Linux itself, and a restart needs that too.
    restarts = rules.partition(LINUX).restarts
    parts = {"ENTRY": linux.read_bytes()} if restarts else {}
    parts |= {"TREE": linux_tree, "INITRD": initramfs} if restarts or wiring else {}
    pristine = {at[f"BOARD_LINUX_{place}"]: part for place, part in parts.items()}
    secret = device_key.secret if device_key else b""
    stored = {name: image for name, image in stored.items() if not rules.program(name).guarded_by}
    table = pack_table(rules, public, stored, loader.result().flat, pristine, secret)
    if wiring:
        firmware = board_image(kernel.result().flat, table, linux.read_bytes(), platform, wiring)
    else:
        firmware = qemu_image(kernel.result().flat, table, seed, extras.skipped_turns)
    return System(
        firmware=firmware,
        initramfs=initramfs,
        tree=linux_tree,
        linux=linux,
        cores=rules.cores,
        symbols={
            "kernel": kernel.result().elf,
            "loader": loader.result().elf,
            **{f"programs/{name}": binary.elf for name, binary in binaries.items()},
        },
        public_keys={name: public_pem(key, name in development) for name, key in keys.items()},
        fingerprints={name: fingerprint(key) for name, key in keys.items()},
        development_keys=tuple(development),
        device_key=device_key,
        platform=platform,
        wiring=wiring,
        bulk_ram=extras.bulk_ram,
        resumable=True,
    )


def build_image(
    rules: Rules, program: Program, key: Ed25519PrivateKey, settings: bytes = b""
) -> bytes:
    """One enclave's or guarded client's, the same as a build of the whole system would store."""
    tree = compiler.patched_tree(())
    modules = _modules_of(tree, rules, program, program.driver) if program.driver else ()
    settings = _settings(rules, program, settings, map(len, modules))
    binary = _compile_program(tree, rules, program)
    return _signed(program, key, binary, settings, drivers.pack_payload(modules))


def _modules_of(
    tree: Path, rules: Rules, program: Program, driver: Driver, given: bytes | None = None
) -> tuple[bytes, ...]:
    return drivers.modules_of(tree, rules.platform, program, driver) if given is None else (given,)


def _settings(rules: Rules, program: Program, given: bytes, module_bytes: Iterable[int]) -> bytes:
    if program.static:
        return pack_settings(rules, program, program.static)
    if program.driver:
        return drivers.pack_driver_settings(program, program.driver, module_bytes)
    if program.bus:
        return drivers.pack_bus_settings(program.bus, rules.clients_of(program.name))
    if rules.tenancy and program.name == ZYGOTE:
        return tenants.pack_zygote_settings(rules.tenancy)
    return given


def _signed(
    program: Program, key: Ed25519PrivateKey, binary: Binary, settings: bytes, payload: bytes
) -> bytes:
    if program.static:
        payload = payload_for(program, program.static)
    return sign_image(key, program.name, program.signer, binary.stripped, settings, payload)


def _check_signed(image: Image, rules: Rules, settings: bytes) -> None:
    if reason := refusal(image, rules):
        raise InputError(reason, image.path)
    [program] = (each for each in rules.programs if each.name == image.name)
    # Its modules are its signer's to choose, as its code is.
    if image.settings != _settings(rules, program, settings, drivers.module_sizes(image.settings)):
        cause = f"{image.name} was signed with other rules or another mission than this build's"
        raise InputError(f"{cause}; sign it again", image.path)


def _program_of(image: Image) -> Binary:
    """It has no symbols, and serves only to work out the memory that it takes."""

    def make(folder: Path) -> None:
        (folder / "program.elf").write_bytes(image.program)

    return Binary(cached("signed", [image.program], make) / "program.elf")


def _compile_program(tree: Path, rules: Rules, program: Program) -> Binary:
    for package in ("musl-dev", "libsodium-dev"):
        debian.unpacked(package)  # so that a failed download is not blamed on the program
    compiler.compiler_version()
    if program.source == DRIVER_RUNTIME:
        return compiler.compile_unit(tree, runtime_unit(tree))
    if program.source == TENANT_OS:
        return compiler.compile_unit(tree, os_unit(tree))
    try:
        if rules.channel_of(program.name):
            unit = client.end_unit(tree, rules, program)
        else:
            unit = compiler.program_unit(tree, program.source, program.is_process)
        return compiler.compile_unit(tree, unit)
    except RigError as error:
        if program.source.is_relative_to(ROOT):
            raise
        raise program.place.at("program").error(f"{program.name} does not build: {error}") from None


def _describe_to_init(rules: Rules, first_script: str | None) -> bytes:
    cards = rules.platform.cards  # which are no ttys
    devices = ",".join(each for each in rules.devices_of(LINUX) if each not in cards)
    clients = {each.client for each in rules.channels}  # which the guards' script runs
    processes = [it.name for it in rules.programs if it.is_process and it.name not in clients]
    mark = f"echo '{CONSOLE_MARK}'\n" if rules.platform.wiring else ""
    loads = f"drivers=/{first_script}\n" if first_script else ""
    loads += f"tenants=/{tee_linux.SCRIPT}\n" * bool(rules.tenancy)
    return f"devices='{devices}'\nprocesses='{' '.join(processes)}'\n{loads}{mark}".encode()
