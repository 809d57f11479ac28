"""TCP segments in IPv4 packets in SLIP frames (RFC 9293, 791 and 1055)."""

import struct
from dataclasses import dataclass
from enum import IntFlag

MTU_BYTES = 1500

_END, _ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = b"\xc0", b"\xdb", b"\xdb\xdc", b"\xdb\xdd"
_IP = struct.Struct(">BBHHHBBHII")
_TCP = struct.Struct(">HHIIBBHHH")
_PROTOCOL_TCP, _HOPS = 6, 64
_DO_NOT_FRAGMENT, _FRAGMENT = 0x4000, 0x3FFF
_OPTION_END, _OPTION_PADDING, _OPTION_MSS = 0, 1, 2

MSS_BYTES = MTU_BYTES - _IP.size - _TCP.size

Endpoint = tuple[int, int]  # an address and a port


class Flag(IntFlag):
    FIN = 0x01
    SYN = 0x02
    RST = 0x04
    PSH = 0x08
    ACK = 0x10


@dataclass(frozen=True)
class Segment:
    source: Endpoint
    destination: Endpoint
    sequence: int
    acknowledged: int
    flags: Flag
    window_bytes: int = 0
    data: bytes = b""
    mss_bytes: int | None = None  # the one option that is read or written

    @property
    def length(self) -> int:
        """In sequence numbers."""
        return len(self.data) + (Flag.SYN in self.flags) + (Flag.FIN in self.flags)


def frame(packet: bytes) -> bytes:
    """The first END closes whatever noise came before."""
    return _END + packet.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class Unframer:
    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The packets that these bytes complete."""
        *frames, rest = (self._partial + data).split(_END)
        self._partial = rest[: 2 * MTU_BYTES + 1]  # too long already, if anything is cut
        packets = (
            each.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE) for each in frames
        )
        return [each for each in packets if 0 < len(each) <= MTU_BYTES]


def _checksum(data: bytes) -> int:
    """Zero for data that holds its right one."""
    # 2**16 is 1 modulo 0xFFFF, so this is the sum of the words with the carries folded back.
    return -int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF


def _pseudo_header(source: int, destination: int, tcp: bytes) -> bytes:
    return struct.pack(">IIHH", source, destination, _PROTOCOL_TCP, len(tcp))


def _with_word(data: bytes, at: int, word: int) -> bytes:
    return data[:at] + word.to_bytes(2) + data[at + 2 :]


def pack(segment: Segment) -> bytes:
    (source, source_port), (destination, port) = segment.source, segment.destination
    mss = segment.mss_bytes
    options = b"" if mss is None else struct.pack(">BBH", _OPTION_MSS, 4, mss)
    numbers = segment.sequence, segment.acknowledged, (_TCP.size + len(options)) << 2
    tcp = _TCP.pack(source_port, port, *numbers, segment.flags, segment.window_bytes, 0, 0)
    tcp += options + segment.data
    tcp = _with_word(tcp, 16, _checksum(_pseudo_header(source, destination, tcp) + tcp))
    route = _DO_NOT_FRAGMENT, _HOPS, _PROTOCOL_TCP, 0, source, destination
    header = _IP.pack(0x45, 0, _IP.size + len(tcp), 0, *route)
    return _with_word(header, 10, _checksum(header)) + tcp


def unpack(packet: bytes) -> Segment | None:
    """None for anything but a whole, sound TCP segment."""
    if len(packet) < _IP.size:
        return None
    first, _, total, _, fragment, _, protocol, _, source, destination = _IP.unpack_from(packet)
    header_bytes = 4 * (first & 0xF)
    is_whole = _IP.size <= header_bytes <= total - _TCP.size and total == len(packet)
    if not is_whole or (first >> 4, protocol, fragment & _FRAGMENT) != (4, _PROTOCOL_TCP, 0):
        return None
    tcp = packet[header_bytes:]
    if _checksum(packet[:header_bytes]) or _checksum(
        _pseudo_header(source, destination, tcp) + tcp
    ):
        return None
    source_port, port, sequence, acknowledged, offset, flags, window, _, _ = _TCP.unpack_from(tcp)
    if not _TCP.size <= (start := 4 * (offset >> 4)) <= len(tcp):
        return None
    ends = (source, source_port), (destination, port)
    mss = _mss_among(tcp[_TCP.size : start])
    return Segment(*ends, sequence, acknowledged, Flag(flags & 0x1F), window, tcp[start:], mss)


def _mss_among(options: bytes) -> int | None:
    while len(options) >= 4 and options[0] != _OPTION_END:
        if options[:2] == bytes((_OPTION_MSS, 4)):
            return int.from_bytes(options[2:4])
        options = options[1 if options[0] == _OPTION_PADDING else max(options[1], 2) :]
    return None
