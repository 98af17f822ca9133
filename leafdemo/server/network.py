"""The addresses at which other devices can reach the server."""

import ipaddress
import socket

import psutil

from leafdemo.server.hosting import LOOPBACK

_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet")


def addresses(listening: str, port: int) -> list[str]:
    """From the network interfaces, since a hotspot has no route to the internet to ask by."""
    if listening.strip("[]") in LOOPBACK:
        return []
    if listening.strip("[]") not in {"0.0.0.0", "::"}:
        return [f"http://{listening}:{port}"]
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = (
        ipaddress.ip_address(own.address)
        for name, interface in psutil.net_if_addrs().items()
        if name in up and not name.lower().startswith(_VIRTUAL)
        for own in interface
        if own.family == socket.AF_INET
    )
    return [f"http://{ip}:{port}" for ip in found if not (ip.is_loopback or ip.is_link_local)]
