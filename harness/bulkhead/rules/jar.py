"""`[jar]`, from the files to the model: the Linux drivers that are confined."""

from collections.abc import Iterable
from pathlib import Path

from bulkhead.paths import FIRMWARE
from bulkhead.rules.model import LINUX, Jar, Place, Rules
from bulkhead.rules.names import check_name
from bulkhead.rules.schema import RulesFile
from bulkhead.tomlfile import TomlFile, suggest


def gather_jar(files: Iterable[TomlFile[RulesFile]]) -> Jar | None:
    tables = [(file.value.jar, Place(file, ("jar",))) for file in files if file.value.jar]
    if not tables:
        return None
    drivers: dict[str, tuple[Path, Place]] = {}
    confined = True
    for table, place in tables:
        for index, name in enumerate(table.drivers):
            here = place.at("drivers", index)
            folder = _folder(name, here)
            check_name("driver", folder.name, here)
            # Linux makes no difference between the two in a module's name.
            first, said = drivers.setdefault(folder.name.replace("-", "_"), (folder, here))
            if first != folder:
                raise here.error(f"the jar already has another driver '{first.name}' at {said}")
        if "confined" in table.model_fields_set:
            confined = table.confined
    return Jar(tuple(folder for folder, _ in drivers.values()), confined, tables[0][1])


def jar_warnings(rules: Rules) -> list[str]:
    if rules.jar and not rules.jar.confined:
        return [f"the jar is not confined: its drivers can write all of the kernel of {LINUX}"]
    return []


def built_in_drivers() -> dict[str, Path]:
    return {it.parent.name: it.parent for it in sorted(FIRMWARE.glob("linux/jar-*/Kbuild"))}


def _folder(name: str, place: Place) -> Path:
    if name in (ours := built_in_drivers()):
        return ours[name]
    path = place.beside(name)
    try:
        if (path / "Kbuild").is_file():
            return path
        exists = path.exists()
    except OSError as error:
        raise place.error(f"cannot read {path}: {error.strerror}") from None
    if exists:
        raise place.error(f"{path} is not a folder with a Kbuild file")
    hint = suggest(name, ours)
    raise place.error(f"unknown driver '{name}': it is not built in, nor at {path}{hint}")
