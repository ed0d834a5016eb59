"""`wordkin serve`: the HTTP processes, and a worker beside them."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import uvicorn

from wordkin.errors import BadInput, WordkinError
from wordkin.store.workspace import temporary_workspace
from wordkin_app.api.connections import KEEP_ALIVE, TimedProtocol
from wordkin_app.demo import ensure_demo
from wordkin_app.jobs.queue import check_queue
from wordkin_app.logs import log, start_logging
from wordkin_app.replication import start_backing_up, start_following
from wordkin_app.settings import GRACE, Settings


def serve(settings: Settings) -> None:
    start_logging(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn passes it on once it has drained
    _check_port(settings)
    if settings.backup_to and (settings.follow or settings.store.is_read_only):
        raise BadInput("A replica or a read-only store keeps no backup. Give --backup-to to the primary alone.")
    if settings.backup_to:
        start_backing_up(settings.store, settings.backup_to)  # before a key is made, as a folder's backup has one
    if settings.needs_key:
        settings.admin_key()
        settings.note_key_in_use()
        log("requests need a key, which `wordkin key` shows")
    if settings.follow:
        start_following(settings.store, settings.follow)
    if settings.demo and not settings.store.is_read_only:
        log("preparing the demo model")
        ensure_demo(settings.store)
    with ExitStack() as running:
        if is_read_only := settings.store.is_read_only:
            log("the store is read-only, so this server only answers queries")
        elif not settings.no_trainer:
            settings.corpora.mkdir(parents=True, exist_ok=True)
            if not settings.database_url:  # PostgreSQL may be down for now, and queries needn't wait for it
                check_queue(settings)
            running.enter_context(_worker())
        if settings.workers > 1:
            folder: AbstractContextManager[object] = (
                TemporaryDirectory() if is_read_only else temporary_workspace(settings.store)
            )
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(running.enter_context(folder))
        uvicorn.run(
            "wordkin_app.api.factory:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http=partial(TimedProtocol, header_timeout=settings.body_timeout),  # type: ignore[arg-type]
            ws="none",
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=GRACE,
            timeout_worker_healthcheck=60,
        )


def _check_port(settings: Settings) -> None:
    """Before anything slow is done."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise WordkinError(f"Can't listen: {error.strerror}. Choose another --port or --host.") from None


@contextmanager
def _worker() -> Iterator[None]:
    """Starts it again whenever it dies. It ends when this process does, because its stdin closes."""
    done = threading.Event()

    def keep_running() -> None:
        while not done.is_set():
            command = [sys.executable, "-P", "-m", "wordkin_app.cli", "worker", "--with-parent"]
            with subprocess.Popen(command, stdin=subprocess.PIPE) as worker:
                log("worker ended", "warning", status=worker.wait())
            done.wait(5 if worker.returncode > 0 else 0.5)  # one that refused to start will do so again

    threading.Thread(target=keep_running, daemon=True).start()
    try:
        yield
    finally:
        done.set()
