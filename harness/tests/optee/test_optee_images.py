"""The folder of images, on stand-ins that have only what the rig looks at."""

import hashlib
import shutil
import struct
from uuid import UUID

import pytest

from bulkhead.build.optee_images import KIT, VARIABLE, find_images
from bulkhead.cli.main import main
from bulkhead.errors import InputError

CORE = b"code\x004.10.1\x00more"
OPTIONS = f"{KIT}/host_include/conf.mk"
CONFIGURATION = """\
# a comment
PLATFORM_FLAVOR=qemu_armv8a
CFG_ARM64_core=y
CFG_ARM_GICV3=n
CFG_CC_OPT_LEVEL=2
CFG_CORE_DYN_SHM=y
CFG_OPTEE_REVISION_MAJOR=4
CFG_OPTEE_REVISION_MINOR=10
CFG_REE_FS_TA=y
CFG_SHMEM_SIZE=0x00200000
CFG_SHMEM_START=0x42000000
"""
KIT_FILES = (
    *("mk/ta_dev_kit.mk", "include/tee_internal_api.h", "lib/libutee.a"),
    *("keys/default_ta.pem", "scripts/sign_encrypt.py"),
)


def stage(name, version="v2.15.0(release)"):
    return f"{name}: %s\0{version}:built\0opteed_fast\0".encode()


FILES = {
    "bl1.bin": stage("BL1"),
    "bl2.bin": stage("BL2"),
    "bl31.bin": stage("BL31"),
    "tee-header_v2.bin": struct.pack("<4sBBHI4I", b"OPTE", 2, 1, 0, 1, 0, 0, 0, len(CORE)),
    "tee-pager_v2.bin": CORE,
    OPTIONS: CONFIGURATION.encode(),
    **{f"{KIT}/{name}": b"" for name in KIT_FILES},
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    for name, content in FILES.items():
        (tmp_path / "my images" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "my images" / name).write_bytes(content)
    return tmp_path / "my images"


def refusal(folder):
    with pytest.raises(InputError, match="The folder must hold") as raised:
        find_images(folder)
    return raised.value


def test_images_are_known_by_their_versions_options_and_hashes(folder):
    images = find_images(folder)
    assert images.versions == {"optee": "4.10.1", "tf-a": "2.15.0"}
    assert (images.options["CFG_CC_OPT_LEVEL"], images.options["TF_A_BUILD"]) == ("2", "release")
    assert "CFG_ARM_GICV3" not in images.options
    assert images.hashes["tee-pager_v2.bin"] == hashlib.sha256(CORE).hexdigest()
    (folder / KIT / "lib/libutee.a").write_bytes(b"other")
    assert find_images(folder).hashes[KIT] != images.hashes[KIT]


def test_options_may_have_the_line_ends_of_windows(folder):
    due = find_images(folder).options
    (folder / OPTIONS).write_text(CONFIGURATION, newline="\r\n")
    assert find_images(folder).options == due


def test_the_option_comes_before_the_environment(folder, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(folder))
    assert find_images(None).kit == folder / KIT
    assert refusal(folder / "other").path == folder / "other"


def test_the_flash_has_each_image_where_its_table_says(folder):
    flash = find_images(folder).flash(b"normal world")
    assert flash.startswith(FILES["bl1.bin"])
    package = flash[0x40000:]
    assert package.startswith(struct.pack("<I", 0xAA640001))
    entries = list(struct.iter_unpack("<16sQQQ", package[16 : 16 + 6 * 40]))
    names = ("bl2.bin", "bl31.bin", "tee-header_v2.bin", "tee-pager_v2.bin")
    parts = [package[offset : offset + size] for _, offset, size, _ in entries]
    assert parts == [*(FILES[name] for name in names), b"normal world", b""]
    assert entries[-1][0] == UUID(int=0).bytes


def test_all_that_is_missing_is_named(folder):
    assert "--optee DIR or set BULKHEAD_OPTEE" in refusal(None).cause
    assert refusal(folder / "bl1.bin").cause.startswith("not a folder")
    (folder / "bl2.bin").unlink()
    (folder / KIT / "keys/default_ta.pem").unlink()
    assert f"it lacks bl2.bin, {KIT}/keys/default_ta.pem." in refusal(folder).cause
    shutil.rmtree(folder / KIT)
    assert f"it lacks bl2.bin, {KIT}." in refusal(folder).cause


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bl1.bin", b"", "not TF-A's bl1.bin"),
        ("bl1.bin", stage("BL1") + bytes(0x40000), "too large"),
        ("bl2.bin", stage("BL31"), "not TF-A's bl2.bin"),
        ("bl31.bin", b"\x7fELF" + stage("BL31"), "not TF-A's bl31.bin"),
        ("bl31.bin", stage("BL31").replace(b"opteed", b"tspd"), "without SPD=opteed"),
        ("tee-header_v2.bin", b"OPTE", "not the version 2 header"),
        ("tee-pager_v2.bin", CORE[:5], "it has 5 bytes, and tee-header_v2.bin says 16"),
        (OPTIONS, b"\xff\xfe", "not the options of an OP-TEE build"),
        (OPTIONS, FILES[OPTIONS].replace(b"V3=n", b"V3=y"), "CFG_ARM_GICV3=y, and the rig needs n"),
        (OPTIONS, FILES[OPTIONS].replace(b"qemu_armv8a", b"fvp"), "PLATFORM_FLAVOR=fvp"),
        (OPTIONS, FILES[OPTIONS] + b"CFG_CORE_ASYNC_NOTIF_GIC_INTID=8\n", "not a shared interrupt"),
        (OPTIONS, FILES[OPTIONS] + b"CFG_CORE_ASYNC_NOTIF_GIC_INTID=x\n", "not a shared interrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(folder, name, content, cause):
    (folder / name).write_bytes(content)
    error = refusal(folder)
    assert error.path == folder / name
    assert cause in error.cause


def test_stages_of_different_builds_are_refused(folder):
    (folder / "bl2.bin").write_bytes(stage("BL2", "v2.15.0(debug)"))
    assert "bl2.bin is 2.15.0 debug" in refusal(folder).cause


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--clock", "realtime"], "OP-TEE takes no --clock realtime"),
        (["--cores", "2"], "OP-TEE takes no --cores"),
        (["--rules", "rules.toml"], "OP-TEE takes no --rules"),
        (["--linux", "Image"], "OP-TEE takes no --linux"),
        (["--rounds", "3"], "OP-TEE takes no --rounds"),
        (["--record", "absent/results.json"], "a folder that exists"),
        (["--system", "bulkhead", "--record", "results.json"], "--record is for --system optee"),
        (["local-message-64"], "there is no local-message-64 on OP-TEE: OP-TEE has no partitions"),
        (["nonsense"], "no benchmark is called 'nonsense'"),
    ],
)
def test_bad_input_leaves_no_run(folder, tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["bench", "--system", "optee", "--optee", str(folder), *words]) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [folder]
