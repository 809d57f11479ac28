"""MAVLink's C headers, made by pymavlink's generator."""

import contextlib
import io
import re
from importlib.resources import files
from pathlib import Path

from pymavlink.generator import mavgen

from bulkhead.errors import RigError

# Every release of the generator stamps the day, and older ones also Python's salted hash().
_VOLATILE = {
    re.compile(r"(#define MAVLINK_BUILD_DATE) .*"): r'\1 ""',
    re.compile(r"(#define MAVLINK_\w+_XML_HASH) .*"): r"\1 0",
}


def generate_headers(folder: Path) -> None:
    """Write the MAVLink 2 common dialect, for `#include <common/mavlink.h>` with `-isystem folder`.

    One release of pymavlink always gives the same bytes.
    """
    definitions = files("pymavlink") / "dialects" / "v20" / "common.xml"
    options = mavgen.Opts(str(folder), wire_protocol="2.0", language="C", validate=False)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        succeeded = mavgen.mavgen(options, [str(definitions)])
    if not succeeded:
        raise RigError(f"pymavlink could not generate the C headers:\n{output.getvalue()}")
    for header in folder.rglob("*.h"):
        text = header.read_text(encoding="utf-8")
        for pattern, replacement in _VOLATILE.items():
            text = pattern.sub(replacement, text)
        header.write_text(text, encoding="utf-8")
