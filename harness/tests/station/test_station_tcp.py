"""SLIP, packets and the TCP server, against a peer that is played here over a bad line."""

import struct
from dataclasses import replace
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.station.packets import (
    MSS_BYTES,
    MTU_BYTES,
    Flag,
    Segment,
    Unframer,
    frame,
    pack,
    unpack,
)
from bulkhead.station.tcp import MOST_CONNECTIONS, Listener

SERVER, CLIENT, WRAP = (0xC0000201, 4433), (0xC0000202, 40000), 1 << 32
quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)

numbers = st.integers(0, WRAP - 1) | st.integers(WRAP - 3000, WRAP - 1)
awkward = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\x00\xff"), max_size=40).map(bytes)
segments = st.builds(
    Segment,
    st.just(CLIENT),
    st.just(SERVER),
    numbers,
    numbers,
    st.integers(0, 31).map(Flag),
    st.integers(0, 0xFFFF),
    awkward | st.binary(max_size=60),
    st.none() | st.integers(0, 0xFFFF),
)


def on_the_line(*sent):
    return b"".join(frame(pack(each)) for each in sent)


def off_the_line(data):
    return [unpack(each) for each in Unframer().feed(data)]


@quick
@given(st.binary(), st.lists(awkward.filter(bool)), st.integers(1, 9))
def test_packets_come_through_after_any_noise_however_the_bytes_are_cut(noise, packets, size):
    line, unframer = noise + b"".join(map(frame, packets)), Unframer()
    found = [it for at in range(0, len(line), size) for it in unframer.feed(line[at : at + size])]
    assert found[len(found) - len(packets) :] == packets


def test_an_endless_frame_is_dropped_and_a_full_one_is_not():
    unframer, full = Unframer(), b"\xc0" * MTU_BYTES
    assert [unframer.feed(b"\xdb\xdc" * 1000) for _ in range(5)] == [[]] * 5
    assert unframer.feed(frame(full)[:-1]) + unframer.feed(b"\xc0") == [full]


def folded_sum(data):
    """As RFC 1071 has it."""
    total = sum(word for (word,) in struct.iter_unpack(">H", data + bytes(len(data) % 2)))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total


@quick
@given(segments, st.integers(0))
def test_a_segment_survives_packing_and_no_flipped_bit_or_cut_does(segment, place):
    packet = pack(segment)
    assert unpack(packet) == segment
    pseudo = packet[12:20] + struct.pack(">HH", 6, len(packet) - 20)
    assert folded_sum(packet[:20]) == folded_sum(pseudo + packet[20:]) == 0xFFFF
    flipped = int.from_bytes(packet) ^ 1 << place % (8 * len(packet))
    assert unpack(flipped.to_bytes(len(packet))) is None
    assert unpack(packet[: place % len(packet)]) is None


class Peer:
    """A client that keeps segments that come early, and sends any part of its data in any order."""

    def __init__(self, first, data, mss_bytes, random):
        self.first, self.data, self.mss_bytes, self.random = first, data, mss_bytes, random
        self.their_first = self.their_end = None
        self.got, self.early, self.acknowledged = bytearray(), {}, 0

    @property
    def has_all(self):
        return self.their_end == len(self.got)

    def take(self, segment):
        assert len(segment.data) <= self.mss_bytes
        if Flag.RST in segment.flags:
            return
        if Flag.SYN in segment.flags and self.their_first is None:
            self.their_first = segment.sequence
        if self.their_first is None or Flag.SYN in segment.flags:
            return
        self.acknowledged = max(self.acknowledged, (segment.acknowledged - self.first - 1) % WRAP)
        at = (segment.sequence - self.their_first - 1) % WRAP
        self.early |= dict(enumerate(segment.data, at))
        while len(self.got) in self.early:
            self.got.append(self.early[len(self.got)])
        if Flag.FIN in segment.flags:
            self.their_end = at + len(segment.data)

    def speak(self):
        if self.their_first is None:
            return Segment(CLIENT, SERVER, self.first, 0, Flag.SYN, 900, mss_bytes=self.mss_bytes)
        start = min(len(self.data), max(0, self.acknowledged + self.random.randint(-200, 60)))
        piece = self.data[start : start + self.random.randint(0, 900)]
        flags = Flag.ACK | (Flag.FIN if start + len(piece) == len(self.data) else Flag(0))
        heard = (self.their_first + 1 + len(self.got) + self.has_all) % WRAP
        window = self.random.choice((0, 1, 900, 900, 60000))
        return Segment(CLIENT, SERVER, (self.first + 1 + start) % WRAP, heard, flags, window, piece)


class FixedNumber(Random):
    def __init__(self, number):
        self.getrandbits = lambda bits: number


@settings(quick, max_examples=60)
@given(numbers, numbers, st.integers(0), st.floats(0, 0.4), st.sampled_from((64, 536, MSS_BYTES)))
def test_both_streams_arrive_whole_over_a_line_that_loses_repeats_and_reorders(
    ours, theirs, seed, loss, mss_bytes
):
    random = Random(seed)
    up, down = (random.randbytes(random.choice((0, 1, 700, 6000))) for _ in range(2))
    listener, peer = Listener(SERVER[1], FixedNumber(ours)), Peer(theirs, up, mss_bytes, random)
    connection, received, to_server, to_peer = None, b"", [], []

    def carried(queue, sent):
        queue += [each for each in sent * random.choice((1, 1, 2)) if random.random() >= loss]
        random.shuffle(queue)
        return [queue.pop() for _ in range(random.randint(len(queue) // 2, len(queue)))]

    for turn in range(2000):
        arrived = carried(to_server, [peer.speak()])
        if peer.their_first is not None:  # A SYN that late stands for a peer that has restarted.
            arrived = [each for each in arrived if Flag.SYN not in each.flags]
        for opened in listener.receive(on_the_line(*arrived)):
            assert connection is None
            connection = opened
            connection.write(down)
            connection.close()
        received += connection.read() if connection else b""
        for segment in carried(to_peer, off_the_line(listener.transmit(turn / 10))):
            peer.take(segment)
        if connection and connection.is_over:
            break
    assert (received, peer.got, peer.has_all) == (up, down, True)
    assert (connection.is_over, connection.is_reset) == (True, False)


SYN = Segment(CLIENT, SERVER, 100, 0, Flag.SYN, 1000)
ACK = Segment(CLIENT, SERVER, 101, 8, Flag.ACK, 1000)


def established():
    listener = Listener(SERVER[1], FixedNumber(7))
    [connection] = listener.receive(on_the_line(SYN))
    listener.transmit(0)
    listener.receive(on_the_line(ACK))
    assert connection.is_established
    return listener, connection


@quick
@given(st.lists(st.tuples(segments, st.integers(-3, 3), st.integers(-3, 9)), max_size=20))
def test_whatever_comes_is_answered_only_with_sound_segments(noise):
    listener, connection = established()
    connection.write(b"hello")
    for turn, (segment, early, ahead) in enumerate(noise):
        near = replace(segment, sequence=101 + early, acknowledged=8 + ahead)
        listener.receive(on_the_line(near, segment))
        for answer in off_the_line(listener.transmit(turn)):
            assert (answer.source, answer.destination) == (SERVER, CLIENT)
            assert b"hello".endswith(answer.data) or b"hello"[answer.sequence - 8 :].startswith(
                answer.data
            )


def test_a_peer_that_restarts_with_the_same_port_and_number_gets_a_new_connection():
    listener, old = established()
    [new] = listener.receive(on_the_line(SYN))
    assert (old.is_reset, new.is_reset) == (True, False)
    assert [each.flags for each in off_the_line(listener.transmit(1))] == [Flag.SYN | Flag.ACK]


def test_a_closed_port_and_a_forgotten_connection_are_reset():
    listener = Listener(SERVER[1], Random(0))
    elsewhere, reset = replace(SYN, destination=(SERVER[0], 80)), replace(ACK, flags=Flag.RST)
    assert listener.receive(on_the_line(elsewhere, ACK, reset)) == []
    answers = off_the_line(listener.transmit(0))
    assert [(it.flags, it.sequence, it.acknowledged) for it in answers] == [
        (Flag.RST | Flag.ACK, 0, 101),
        (Flag.RST, 8, 0),
    ]


def test_a_reset_counts_only_within_the_window():
    listener, connection = established()
    for sequence, is_reset in ((50, False), (1 << 20, False), (101, True)):
        listener.receive(on_the_line(replace(ACK, flags=Flag.RST, sequence=sequence)))
        assert connection.is_reset == is_reset


def test_a_silent_peer_is_given_up_and_a_flood_keeps_only_the_newest():
    listener, connection = established()
    connection.write(b"x")
    answers = [bool(listener.transmit(now_s)) for now_s in range(40)]
    assert connection.is_reset
    assert answers == sorted(answers, reverse=True)
    assert sum(answers) > 10

    flood = (replace(SYN, source=(CLIENT[0], port)) for port in range(100))
    alive = [not each.is_reset for each in listener.receive(on_the_line(*flood))]
    assert alive == [False] * (100 - MOST_CONNECTIONS) + [True] * MOST_CONNECTIONS
