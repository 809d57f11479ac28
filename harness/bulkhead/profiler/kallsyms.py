"""Reads the table of symbols that Linux keeps in its own Image, as it is laid out since 6.4.

    count | names | markers | tokens | tokens' index | offsets

Each part is aligned to 8 bytes. A name is a length and the numbers of its tokens.
"""

import struct

from bulkhead.symbols.elf import Symbol

_TOKENS = 256
_NAMES_A_MARKER = 256
_DIGITS = b"".join(b"%d\0" % digit for digit in range(10))  # tokens that stand for themselves


def _aligned(offset: int) -> int:
    return offset + -offset % 8


def _tokens(image: bytes, digits_at: int) -> tuple[int, list[bytes], int]:
    """Where they start, what they are, and where their index ends."""
    end = digits_at
    for _ in range(ord("0"), _TOKENS):
        end = image.index(0, end) + 1
    index = struct.unpack_from(f"<{_TOKENS}H", image, _aligned(end))
    start = digits_at - index[ord("0")]
    if index[0] or start % 8 or list(index) != sorted(set(index)):
        raise ValueError("some other digits")
    tokens = [image[start + each : image.index(0, start + each)] for each in index]
    return start, tokens, _aligned(end) + 2 * _TOKENS


def _names(image: bytes, tokens_at: int) -> list[bytes]:
    # The markers rise from zero, and the last may be followed by padding.
    markers_at = tokens_at - 8
    while struct.unpack_from("<I", image, markers_at)[0]:
        markers_at -= 8
    words = struct.unpack_from(f"<{(tokens_at - markers_at) // 4}I", image, markers_at)
    markers = words if words[-1] else words[:-1]
    most = len(markers) * _NAMES_A_MARKER
    for start in range(_aligned(markers_at - markers[-1]), 0, -8)[: 1 << 12]:
        [count] = struct.unpack_from("<Q", image, start - 8)
        if most - _NAMES_A_MARKER < count <= most:
            names, at = [], start
            for _ in range(count):
                length, at = image[at], at + 1
                if length & 0x80:
                    length, at = length & 0x7F | image[at] << 7, at + 1
                names.append(image[at : at + length])
                at += length
            if _aligned(at) == markers_at:
                return names
    raise ValueError("no names before the markers")


def linux_symbols(image: bytes) -> list[Symbol]:
    """Those of its code, by their offsets in the Image, or none if it has no such table."""
    digits_at = -1
    while (digits_at := image.find(_DIGITS, digits_at + 1)) >= 0:
        try:
            tokens_at, tokens, offsets_at = _tokens(image, digits_at)
            names = _names(image, tokens_at)
            offsets = struct.unpack_from(f"<{len(names)}I", image, offsets_at)
        except (ValueError, IndexError, struct.error):
            continue
        spelt = (b"".join([tokens[each] for each in name]) for name in names)
        return [
            Symbol(offset, name[1:].decode(errors="replace"))
            for offset, name in zip(offsets, spelt, strict=True)
            if name[:1] in b"TtWw"
        ]
    return []
