"""Whoever is at the wallet's screen and keypad."""

import re
from collections.abc import Iterator

from bulkhead.devices import Device, Finding

_QUESTION = re.compile(r"(?:Order \d+: pay \d+ to (\S+)\r\nPIN, .*|Choose a PIN|same again): $")


class User(Device):
    """The owner pays friends, and refuses all others. A thief who is to be paid guesses the PIN."""

    def __init__(self, pin: str, friends: list[str], thieves: list[str]) -> None:
        self._pin, self._friends, self._thieves = pin, friends, thieves
        self._screen, self._guesses = "", 0

    def turn(self, now_s: float, received: bytes) -> bytes:
        self._screen += received.decode(errors="replace")
        if not (received and (asked := _QUESTION.search(self._screen))):
            return b""
        if asked[1] is None or asked[1] in self._friends:
            return f"{self._pin}\r".encode()
        if asked[1] not in self._thieves:
            return b"\r"
        self._guesses += 1
        return f"{self._guesses:0{len(self._pin)}}\r".encode()

    def judge(self, end_s: float) -> Iterator[Finding]:
        paid = re.findall(r" to (\S+)\r\nPIN, .*\r\nSigned\.", self._screen)
        strangers = [each for each in paid if each not in self._friends]
        sentence = f"Orders signed: {len(paid)}. Of those, {len(strangers)} lacked consent."
        yield Finding("approved", not strangers, sentence)
        is_hidden = self._pin not in re.sub(r"Order .*", "", self._screen)
        yield Finding("hidden", is_hidden, f"The PIN was {'never ' * is_hidden}on the screen.")
