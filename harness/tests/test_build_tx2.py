import json
import struct

import pytest

from bulkhead.abi import board
from bulkhead.build import compiler, debian
from bulkhead.build.tx2 import pack_tos
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE
from bulkhead.rules import TX2

PARTITION_BYTES = 3 << 20
SIGNED_HEADER_BYTES = 400


def test_tos_img_is_laid_out_as_nvidias_packer_does_it():
    header = bytes.fromhex(
        "4e56544f535000 343800000000000000"  # NVTOSP, and "48"
        "00000000 20000000 20000000 10000000 50000000" + "00" * 16 + "02000000"
    )
    parts = b"m" * 17 + bytes(15) + b"s" * 3 + bytes(13)
    assert pack_tos(b"m" * 17, b"s" * 3) == header.ljust(512, b"\0") + parts


def test_a_tos_img_too_large_for_its_partition_is_refused():
    with pytest.raises(InputError, match="secure-os partition has room for 3068"):
        pack_tos(b"m" * 16, bytes(PARTITION_BYTES - SIGNED_HEADER_BYTES - 512))


def test_the_kernel_fits_the_smallest_secure_memory_of_any_board():
    kernel = compiler.compile_unit(FIRMWARE, compiler.kernel_unit(FIRMWARE, TX2))
    assert 0 < len(kernel.flat) < board("tx2")["BOARD_KERNEL_BYTES"]


@pytest.mark.nightly
def test_the_drone_builds_and_packs(tmp_path, capsys):
    assert main(["build", "--platform", "tx2", "--output", str(tmp_path)]) == 0
    assert "builds and packs, never booted" in capsys.readouterr().out
    assert main(["build", "--platform", "tx2", "--output", str(tmp_path), "--json"]) == 0
    assert "never booted" in json.loads(capsys.readouterr().out)["caveat"]

    tos = (tmp_path / "tos.img").read_bytes()
    assert len(tos) + SIGNED_HEADER_BYTES <= PARTITION_BYTES
    _, _, system_at, system_bytes = struct.unpack_from("<4I", tos, 16)
    assert 512 + system_at + system_bytes == len(tos)
    assert all(name in tos for name in (b"gateway", b"obstacles", b"planner", b"battery"))

    image = (tmp_path / "Image").read_bytes()
    assert struct.unpack_from("<16xQ32x4s", image) == (len(image), b"ARM\x64")
    assert image.startswith(debian.linux().image.read_bytes(), 4096)
