"""The ground station: SLIP, TCP and TLS at the far end of the `aux` wire."""
