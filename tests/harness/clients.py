"""Clients that hold a request open, for a test's own server."""

import json
import socket
from contextlib import ExitStack, contextmanager, suppress


def send(server, method, path, body=None, declared=None):
    """The connection, with its answer unread. A body that is `declared` longer than it is stalls."""
    content = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared or len(content)}\r\n\r\n"
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    with suppress(ConnectionError):  # it may be refused before it is whole
        connection.sendall(head.encode() + content)
    return connection


@contextmanager
def held_open(server, count, *request, **options):
    with ExitStack() as stack:
        yield [stack.enter_context(send(server, *request, **options)) for _ in range(count)]


def status_of(connection):
    return int(connection.recv(12)[9:])
