"""A signed image's payload becomes the enclave's own secure pages."""

from functools import reduce
from pathlib import Path
from random import Random

import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.errors import InputError
from bulkhead.results.tables import derive_table
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

RULES = Path(__file__).with_name("rules.toml")
SIZES = {"byte": 1, "page": 4096, "large": 1_400_001}


def expected(payload):
    padded = payload + bytes(-len(payload) % 4096)
    total = reduce(lambda total, byte: (total * 31 + byte) % 2**32, padded, 0)
    return f"{len(payload)} bytes, sum {total}, settled, then success"


def test_a_payload_arrives_whole_with_no_second_copy(tmp_path):
    rules = load_rules(RULES)
    payloads = {name: Random(size).randbytes(size) for name, size in SIZES.items()}
    extras = Extras(settings=dict.fromkeys(SIZES, b"settled\0"), payloads=payloads)
    with boot(build_system(rules, extras), tmp_path) as guest:
        guest.run_for(2)
        rate = guest.window.ticks_per_second
    events = decode(read_trace(tmp_path), rules.to_json(), rate)
    log = derive_table("log", events, rules.to_json(), rate, 2).to_pylist()
    said = {row["program"]: row["text"] for row in log if not row["text"].startswith("[")}
    assert said == {"none": "none, 0 bytes"} | {k: expected(v) for k, v in payloads.items()}


def test_the_build_refuses_a_payload_that_secure_ram_cannot_hold():
    with pytest.raises(InputError, match=r"rules\.toml:4: hold has 2048 KiB .* large is loaded"):
        build_system(load_rules(RULES), Extras(payloads={"large": bytes(2 << 20)}))
