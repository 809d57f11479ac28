"""The jar's scan: its verdicts beside what binutils makes of the same words."""

import ctypes
import random
import re
import struct

import pytest

from bulkhead.build.tools import CROSS_PREFIX, run
from bulkhead.paths import FIRMWARE

NAMED = {
    **{
        f"msr {name}, x7": f"msr {name}"
        for name in (
            *("mdscr_el1", "oslar_el1", "osdlr_el1", "daif", "sctlr_el1", "ttbr0_el1", "ttbr1_el1"),
            *("tcr_el1", "spsr_el1", "elr_el1", "sp_el0", "mair_el1", "vbar_el1", "tpidr_el1"),
        )
    },
    **{f"msr dbgw{r}r{n}_el1, xzr": f"msr dbgw{r}r_el1" for r in "cv" for n in range(16)},
    **{f"msr {name}, #1": f"msr {name}" for name in ("daifset", "daifclr", "spsel")},
    **{f"{name} #9": name for name in ("svc", "hvc", "smc", "hlt")},
    **{name: name for name in ("eret", "drps", "wfi")},
    "eretaa": "eret",
    "msr pan, #0": "msr to a field of pstate",
    "msr dbgbcr0_el1, x0": "msr to a debug register",
    "msr cntv_ctl_el0, x0": "msr to a system register",
    "tlbi vmalle1": "tlbi",
    "dc isw, x0": "dc, ic or at",
    "dcps1": "an exception call",
}
PRIVILEGED = re.compile(
    r"(msr(?! nzcv)|sys|tlbi|at|ic|dc(?! (zva|cvac|civac),)|[sh]vc|smc|hlt|dcps\d|eret\w*|drps"
    r"|wfi)\b"
)
# What newer cores have put among the system instructions, which the scan refuses unseen.
NEWER = re.compile(
    r"(\.inst|cfinv|[xa][xa]flag|sm(start|stop)|wf[ei]t|t(cancel|commit)|c[fp]p|dvp)"
)


@pytest.fixture(scope="module")
def refusal(tmp_path_factory):
    library = tmp_path_factory.mktemp("scan") / "scan.so"
    run(["gcc", "-shared", "-fPIC", "-o", library, FIRMWARE / "linux/jar/scan.c"])
    function = ctypes.CDLL(str(library)).jar_refusal
    function.argtypes, function.restype = [ctypes.c_uint32], ctypes.c_char_p
    return lambda word: (function(word) or b"").decode()


def listing(*arguments):
    text = run([f"{CROSS_PREFIX}objdump", "-Dz", *arguments]).decode()
    lines = re.findall(r"^ *\w+:\t(\w{8}) \t(.*)$", text, re.MULTILINE)
    return [(int(word, 16), words.replace("\t", " ")) for word, words in lines]


def test_each_name_is_the_assemblers(refusal, tmp_path):
    source = "".join(f"{line}\n" for line in NAMED).encode()
    run([f"{CROSS_PREFIX}as", "-march=armv8.3-a", "-o", tmp_path / "o"], input=source)
    assert [refusal(word) for word, _ in listing(tmp_path / "o")] == list(NAMED.values())


def test_it_refuses_what_the_disassembler_calls_privileged_and_no_ordinary_code(refusal, tmp_path):
    draw = random.Random(0).getrandbits
    words = [draw(32) for _ in range(30_000)] + [0xD4000000 | draw(26) for _ in range(30_000)]
    (tmp_path / "words").write_bytes(struct.pack(f"<{len(words)}I", *words))
    lines = listing("-bbinary", "-maarch64", tmp_path / "words")
    assert len(lines) == len(words)
    for word, text in lines:
        # Hints and barriers that it has no name for are shown as writes to these.
        if not NEWER.match(text) and not re.match(r"msr s0_3_c[23]_", text):
            assert bool(refusal(word)) == bool(PRIVILEGED.match(text)), f"{word:08x} {text}"
