"""From a rules file and its overlays to the model: names, references and the files beside them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from bulkhead import tomlfile
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE
from bulkhead.rules import checks
from bulkhead.rules.channels import with_channels
from bulkhead.rules.devices import check_device_names, gather_shares
from bulkhead.rules.driver_checks import check_drivers
from bulkhead.rules.driver_topics import with_driver_topics
from bulkhead.rules.drivers import bus_of, driver_of, own_source, with_driver_defaults
from bulkhead.rules.jar import gather_jar
from bulkhead.rules.memory import split_memory
from bulkhead.rules.model import (
    BOOT,
    FIXED_PRIORITY,
    LINUX,
    POLICIES,
    RIGHTS,
    Partition,
    Place,
    Program,
    Rules,
)
from bulkhead.rules.names import check_known, check_new
from bulkhead.rules.own_devices import gather_simulations, with_own_devices
from bulkhead.rules.platforms import QEMU, Platform
from bulkhead.rules.schema import EnclaveTable, MoreTable, PartitionTable, ProcessTable, RulesFile
from bulkhead.rules.static import RUNTIME, static_of, with_static_defaults
from bulkhead.rules.tenant_checks import check_tenancy
from bulkhead.rules.tenants import with_tenancy
from bulkhead.rules.topics import gather_topics
from bulkhead.rules.units import show_size, show_time
from bulkhead.tomlfile import TomlFile, suggest

BUILT_IN = FIRMWARE / "drone"


def load_rules(
    path: Path, *overlays: Path, platform: Platform = QEMU, cores: int | None = None
) -> Rules:
    """Read and check rules. An overlay may add to what came before it, and change little.

    The machine has `cores` cores, or else as many as the rules use.
    """
    files = [tomlfile.load(each, RulesFile) for each in (path, *overlays)]
    if LINUX not in files[0].value.partition:
        raise InputError(f"there is no [partition.{LINUX}], which all rules need", path, 1)
    platform = with_own_devices(platform, files)
    partitions = _partitions(files, platform)
    cores = _count_cores(partitions.values(), cores)
    partitions[LINUX] = replace(partitions[LINUX], cores=tuple(range(cores)))
    checks.check_partitions(list(partitions.values()), platform)
    rules = Rules(
        platform=platform,
        partitions=tuple(sorted(partitions.values(), key=lambda each: -each.priority)),
        programs=_programs(files, partitions),
        topics=gather_topics(files, partitions),
        policy=_policy(*files),
        cores=cores,
        shares=gather_shares(files, partitions, platform),
        simulations=gather_simulations(files, partitions.values(), platform),
        jar=gather_jar(files),
    )
    rules = with_channels(rules, files)
    check_drivers(rules)
    rules = with_tenancy(with_driver_topics(rules), files)
    check_tenancy(rules)
    tables = [pair for file in files for pair in file.value.partition.items()]
    undecided = {name for name, table in tables if table.cpu and table.fenced is None} - {LINUX}
    undecided -= {rules.tenancy.partition} if rules.tenancy else set()
    rules = split_memory(rules, undecided)
    checks.check_system(rules)
    checks.check_linux_handles(rules)
    return rules


def _count_cores(partitions: Iterable[Partition], given: int | None) -> int:
    last = max(partitions, key=lambda each: each.cores[-1])
    if given is not None and last.cores[-1] >= given:
        raise last.place.at("cpu", "cores").error(
            f"partition '{last.name}' uses core {last.cores[-1]}, but the machine has {given}"
        )
    return given or last.cores[-1] + 1


def _policy(base: TomlFile[RulesFile], *overlays: TomlFile[RulesFile]) -> str:
    for overlay in overlays:
        if overlay.value.scheduler:
            raise overlay.error("an overlay cannot change the scheduler", "scheduler")
    policy = base.value.scheduler.policy if base.value.scheduler else FIXED_PRIORITY
    check_known("policy", [policy], POLICIES, Place(base, ("scheduler", "policy")))
    return policy


def _partitions(files: Iterable[TomlFile[RulesFile]], platform: Platform) -> dict[str, Partition]:
    partitions: dict[str, Partition] = {}
    said_of_linux: dict[str, Place] = {}
    for file in files:
        for name, table in file.value.partition.items():
            place = Place(file, ("partition", name))
            if name == LINUX and name in partitions:
                check_device_names(table.devices, platform, place.at("devices"))
                _check_unowned(table.devices, place.at("devices"), partitions.values())
                partitions[name] = _amended(partitions[name], table, place, said_of_linux)
            elif table.less:
                raise place.at("less").error(f"only an overlay takes 'less', and from {LINUX}")
            elif table.more:
                partitions[name] = _enlarged(partitions.get(name), table, table.more, place)
            else:
                check_new("partition", name, place, partitions, "BH_MAX_PARTITIONS")
                partitions[name] = _partition(name, table, place, platform)
            if name == LINUX:
                said_of_linux |= {key: place.at(key) for key in table.model_fields_set}
    return partitions


def _amended(
    linux: Partition, table: PartitionTable, place: Place, said: Mapping[str, Place]
) -> Partition:
    keys = sorted(table.model_fields_set)
    for key in keys:
        if key not in ("devices", "dma", "restarts", "less"):
            raise place.at(key).error(
                f"partition '{LINUX}' is already defined at {linux.place}; "
                "an overlay may only add 'devices', 'dma' and 'restarts' to it, or give it 'less'"
            )
        if key in said and key != "devices":
            raise place.at(key).error(f"'{key}' is already given for {LINUX} at {said[key]}")
    changes: dict[str, Any] = {key: getattr(table, key) for key in keys}
    changes["devices"] = linux.devices + table.devices
    if less := changes.pop("less", None):
        if less.budget >= linux.budget_us:
            raise place.at("less").error(f"{LINUX} has only {show_time(linux.budget_us)}")
        changes["budget_us"] = linux.budget_us - less.budget
    return replace(linux, **changes)


def _check_unowned(devices: Iterable[str], place: Place, partitions: Collection[Partition]) -> None:
    for index, device in enumerate(devices):
        if owner := next((each for each in partitions if device in each.devices), None):
            raise place.at(index).error(
                f"device '{device}' is given to '{LINUX}', "
                f"but already to '{owner.name}' at {owner.place.at('devices')}"
            )


def _enlarged(
    partition: Partition | None, table: PartitionTable, more: MoreTable, place: Place
) -> Partition:
    if partition is None or table.model_fields_set != {"more"}:
        raise place.at("more").error(
            "'more' stands alone, in an overlay's table for a partition that is already defined"
        )
    return replace(
        partition,
        budget_us=partition.budget_us + more.budget,
        memory_bytes=partition.memory_bytes + more.memory,
    )


def _partition(name: str, table: PartitionTable, place: Place, platform: Platform) -> Partition:
    if name == BOOT:
        raise place.error(f"a partition cannot be called '{BOOT}', which started_by uses")
    if table.cpu is None or table.memory is None:
        raise place.error(f"missing key '{'memory' if table.cpu else 'cpu'}' in partition.{name}")
    if table.dma and name != LINUX:
        raise place.at("dma").error(f"only {LINUX} takes 'dma': enclaves drive no DMA master")
    if table.cpu.capped is not None and name != LINUX:
        cause = f"only {LINUX} takes 'capped': partition '{name}' never runs beyond its budget"
        raise place.at("cpu", "capped").error(cause)
    if table.restarts and name != LINUX:
        cause = f"only {LINUX} restarts as a whole: give 'restarts' to the enclaves of '{name}'"
        raise place.at("restarts").error(cause)
    if table.cpu.cores is not None and (name == LINUX or not table.cpu.cores):
        cause = f"{LINUX} has its budget on every core" if name == LINUX else "no core is listed"
        raise place.at("cpu", "cores").error(cause)
    if table.fenced is not None and name == LINUX:
        cause = f"{LINUX} takes no 'fenced': its quota is for the kernel's objects, in secure RAM"
        raise place.at("fenced").error(cause)
    if table.fenced and table.fenced > table.memory:
        raise place.at("fenced").error(
            f"partition '{name}' has {show_size(table.fenced)} fenced, "
            f"over its memory of {show_size(table.memory)}"
        )
    check_device_names(table.devices, platform, place.at("devices"))
    check_known("right", table.may, RIGHTS, place.at("may"))
    return Partition(
        name=name,
        budget_us=table.cpu.budget,
        period_us=table.cpu.period,
        priority=table.cpu.priority,
        memory_bytes=table.memory,
        devices=table.devices + (platform.rig_devices if name == LINUX else ()),
        may=table.may,
        key=_key(table.key, place.at("key")) if table.key else None,
        cores=tuple(sorted(set(table.cpu.cores or [0]))),
        restarts=table.restarts,
        dma=table.dma,
        fenced_bytes=table.fenced or 0,
        takes_idle=name == LINUX and not table.cpu.capped,
        place=place,
    )


def _key(name: str, place: Place) -> Path:
    path = place.beside(name)
    try:
        key = load_pem_public_key(path.read_bytes())
    except OSError as error:
        raise place.error(f"cannot read the key {path}: {error.strerror}") from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise place.error(f"{path} is not an Ed25519 public key in PEM form")
    return path


def _programs(
    files: Iterable[TomlFile[RulesFile]], partitions: Mapping[str, Partition]
) -> tuple[Program, ...]:
    programs: dict[str, Program] = {}
    for file in files:
        for kind, tables in (("enclave", file.value.enclave), ("process", file.value.process)):
            for name, table in tables.items():
                place = Place(file, (kind, name))
                check_new("program", name, place, programs, "BH_MAX_PROGRAMS")
                programs[name] = _program(name, table, place, partitions)
    return tuple(programs.values())


def _program(
    name: str, table: ProcessTable, place: Place, partitions: Mapping[str, Partition]
) -> Program:
    enclave = static = None
    driver, bus = driver_of(name, table, place), bus_of(table, place)
    if isinstance(table, EnclaveTable):
        table = enclave = with_driver_defaults(with_static_defaults(table), place)
        static = static_of(enclave, place)
        check_known("partition", [enclave.partition], partitions, place.at("partition"))
        check_known("starter", enclave.started_by, [BOOT, *partitions], place.at("started_by"))
    cores = partitions[enclave.partition].cores if enclave else (0,)
    core = cores[0] if enclave is None or enclave.core is None else enclave.core
    if core not in cores:
        raise place.at("core").error(
            f"'{name}' is on core {core}, but its partition has {', '.join(map(str, cores))}"
        )
    if table.deadline:
        deadline = f"'{name}' has a deadline of {show_time(table.deadline)}"
        if not table.period:
            raise place.at("deadline").error(f"{deadline} but no period")
        if table.deadline > table.period:
            raise place.at("deadline").error(
                f"{deadline}, over its period of {show_time(table.period)}"
            )
    source = RUNTIME if static else own_source(driver, bus, is_process=enclave is None)
    return Program(
        name=name,
        is_process=enclave is None,
        partition=enclave.partition if enclave else LINUX,
        source=source or _source(table.program or name, place.at("program")),
        period_us=table.period or 0,
        deadline_us=table.deadline or table.period or 0,
        priority=table.priority,
        started_by=enclave.started_by if enclave else (),
        instances=enclave.instances if enclave else 1,
        core=core,
        threads=table.threads,
        shared_bytes=enclave.shared if enclave else 0,
        restarts=enclave.restarts if enclave else 0,
        static=static,
        driver=driver,
        bus=bus,
        critical=enclave.critical if enclave else None,
        place=place,
    )


def _source(program: str, place: Place) -> Path:
    built_in = sorted(main.parent.name for main in BUILT_IN.glob("*/main.c"))
    if program in built_in:
        return BUILT_IN / program
    path = place.beside(program)
    try:
        if any(path.glob("*.c")) or (path.suffix == ".c" and path.is_file()):
            return path
        exists = path.exists()
    except OSError as error:
        raise place.error(f"cannot read {path}: {error.strerror}") from None
    if exists:
        raise place.error(f"{path} is neither a .c file nor a folder of them")
    hint = suggest(program, built_in)
    raise place.error(f"unknown program '{program}': it is not built in, nor at {path}{hint}")
