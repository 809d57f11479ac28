"""The benchmarks that are set beside OP-TEE's, and the most that each is meant to cost."""

from dataclasses import dataclass

ENCLAVE_START = "enclave-start"
START_BYTES = 84 << 10
ALGORITHMS = "Ed25519 and BLAKE2b-256"  # with which our loader checks an image


@dataclass(frozen=True)
class Aim:
    what: str
    at_most: int  # instructions, for the median


AIMS = {
    "psci": Aim("PSCI_VERSION, round trip", 80),
    "world-switch": Aim("Linux's kernel into ours and back", 300),
    "syscall": Aim("the cheapest call from an enclave", 100),
    "message-64": Aim("64 B to an enclave in another partition, and an empty reply", 2_000),
    "message-4k": Aim("4 KiB to an enclave in another partition, and an empty reply", 4_600),
    "linux-message-64": Aim("64 B from a Linux process to an enclave, and an empty reply", 3_800),
    "local-message-64": Aim("publish and receive within a partition", 150),
    ENCLAVE_START: Aim("verify, start and end a signed image of 84 KiB", 4_800_000),
}
