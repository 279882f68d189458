"""Which hosts are this computer itself."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Traffic to such a host crosses no network, and so needs no encryption."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
