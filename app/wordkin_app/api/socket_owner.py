"""Which account of this machine holds the client's end of a TCP connection. Only Linux tells."""

import socket
import struct
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import NamedTuple

from wordkin_app.settings import plain_address

# The messages of sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_HEADER = struct.Struct("=IHH8x")  # nlmsghdr: length, type, flags
_REQUEST = struct.Struct("=BB2xI")  # inet_diag_req_v2: family, protocol, states
_ENDS = struct.Struct("!HH16s16s4xq")  # inet_diag_sockid: ports, addresses, cookie
_REPLY = struct.Struct("=xB62xII")  # inet_diag_msg: state, uid, inode
_ESTABLISHED, _NO_COOKIE = 1, -1


class _End(NamedTuple):
    address: IPv4Address | IPv6Address
    port: int


class _Socket(NamedTuple):
    state: int
    uid: int
    inode: int


def client_uid(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """None if no process of this machine has that connection open."""
    near, far = (_End(plain_address(host), port) for host, port in (client, server))
    found = _ask_kernel(near, far) or _search_tables(near, far)
    # A socket that its process has closed lingers with no inode, and is then listed as root's.
    return found.uid if found and found.state == _ESTABLISHED and found.inode else None


def _ask_kernel(near: _End, far: _End) -> _Socket | None:
    """One look-up in a hash table, so the event loop can wait for it."""
    family = socket.AF_INET if near.address.version == 4 else socket.AF_INET6
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << _ESTABLISHED)
    request += _ENDS.pack(near.port, far.port, near.address.packed, far.address.packed, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    with suppress(OSError), socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        reply = kernel.recv(4096, socket.MSG_DONTWAIT)
        if _HEADER.unpack_from(reply)[1] == _SOCK_DIAG_BY_FAMILY:
            return _Socket(*_REPLY.unpack_from(reply, _HEADER.size))
    return None


def _search_tables(near: _End, far: _End) -> _Socket | None:
    """For a kernel that has no sock_diag. It reads a line for every connection of the machine."""
    for table, is_ipv6 in (("tcp", False), ("tcp6", True)):
        ends = f" {_as_listed(near, is_ipv6)} {_as_listed(far, is_ipv6)} "
        with suppress(OSError), Path("/proc/net", table).open() as lines:
            for line in lines:
                if ends in line:
                    columns = line.split()
                    return _Socket(state=int(columns[3], 16), uid=int(columns[7]), inode=int(columns[9]))
    return None


def _as_listed(end: _End, is_ipv6: bool) -> str:
    address = IPv6Address(f"::ffff:{end.address}") if is_ipv6 and end.address.version == 4 else end.address
    words = [address.packed[start : start + 4] for start in range(0, len(address.packed), 4)]
    return "".join(f"{int.from_bytes(word, sys.byteorder):08X}" for word in words) + f":{end.port:04X}"
