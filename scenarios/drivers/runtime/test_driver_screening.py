"""The linker's reading of instructions, against binutils'."""

import io
import random
import re
import struct

from elftools.elf.elffile import ELFFile

from bulkhead.build import debian
from bulkhead.build.driver_check import check_modules
from bulkhead.build.tools import CROSS_PREFIX, run

FORBIDDEN = re.compile(
    r"(svc|hvc|smc|hlt|dcps.|eret.*|drps|wfi|msr|mrs|sysl?|dc|ic|at|tlbi|(ld|st)tr.*"
    r"|(br|blr|ret)a[ab]z?|(cas|swp|ldadd|ldset|ldclr|ldeor).*"
    r"|ldra[ab]|ldapur.*|cpyf?[pme].*|irg|stg|pacga|sdot|fadd)\b"
)
HARMLESS = re.compile(r"mrs\s.*(sp_el0|cntvct_el0|cntfrq_el0|nzcv)$|msr\snzcv")
PLAIN = re.compile(
    r"(add|sub|mov|ldr|str|ldp|stp|and|orr|ldxr|stxr|ldar|dmb|nop|blr|br|udiv|sdiv|lsl|ror)\s+[xw]\d"
)
NEAR = (0xD4000001, 0xD503201F, 0xD5384100, 0xD51B4220, 0xD61F0000, 0xD65F03C0, 0xD69F03E0)
NEAR += (0xD50B7E20, 0xF8400820, 0xC8E0FC41, 0xF8200041, 0x8B020020, 0xF9400020, 0xA9BF7BFD)
NEAR += (0xF8200420, 0xD9400020, 0x19010440, 0x9ADF1020, 0xD9200820, 0x9AC23020, 0x4E829420)
NEAR += (0x9AC20820, 0x9AC22020)


def disassembled(words, folder):
    (folder / "words").write_bytes(struct.pack(f"<{len(words)}I", *words))
    text = run([f"{CROSS_PREFIX}objdump", "-Dz", "-bbinary", "-maarch64", folder / "words"])
    return re.findall(r"^ *\w+:\t\w{8} \t(.*)$", text.decode(), re.MULTILINE)


def test_every_privileged_instruction_is_refused_and_no_plain_one(tmp_path):
    module = bytearray(debian.module_named("mag3110"))  # which has no alternatives
    elf = ELFFile(io.BytesIO(module))
    text = elf.get_section_by_name(".text")
    relocated = {
        each["r_offset"] for each in elf.get_section_by_name(".rela.text").iter_relocations()
    }
    places = [at for at in range(0, text["sh_size"], 4) if at not in relocated]
    chance, seen = random.Random(1), {True: 0, False: 0}
    for _ in range(6):
        words = [chance.choice(NEAR) for _ in places]
        for _ in range(2):
            words = [each ^ (chance.random() < 0.7) << chance.randrange(32) for each in words]
        for at, word in zip(places, words, strict=True):
            struct.pack_into("<I", module, text["sh_offset"] + at, word)
        [report] = check_modules([bytes(module)])
        refused = set(re.findall(r"\((\w{8})\) at", "\n".join(report.refusals)))
        for word, line in zip(words, disassembled(words, tmp_path), strict=True):
            is_forbidden = bool(FORBIDDEN.match(line) and not HARMLESS.match(line))
            if is_forbidden or (PLAIN.match(line) and not re.search(r"\b[zpv]\d", line)):
                assert (f"{word:08x}" in refused) == is_forbidden, f"{word:08x}: {line}"
                seen[is_forbidden] += 1
    assert min(seen.values()) > 500
