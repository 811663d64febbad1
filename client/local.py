"""Connecting to the server that holds a home, and starting or stopping it.

Whoever has the home's lock may bind its socket. A client that gets the lock does so itself and hands both to the new
server: requests then wait in the socket's queue, and nobody polls for the server to come up.
"""

from __future__ import annotations

import os
import sys
import time

from ..core.errors import Conflict, Unavailable
from ..core.native import socket
from . import wire

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable

WAIT_SECONDS = 60
_SOCKET_PATH_BYTES = 100
_BACKLOG = 1024
_LOG_BYTES = 5_000_000


def connect(home: str, route: str) -> socket.socket:
    """Connect to the home's server, starting it if need be. A new server prepares for `route` first."""
    deadline = time.monotonic() + WAIT_SECONDS
    while (connection := connect_if_running(home)) is None:
        if (lock := try_lock(home)) is not None:
            return _start(home, lock, route)
        if time.monotonic() > deadline:
            raise Unavailable(f"A server holds {home} but does not answer.", f"See {log_path(home)}.")
        time.sleep(0.01)
    return connection


def reconnect(
    home: str, route: str, idle: dict[int, socket.socket] | None
) -> tuple[socket.socket, Callable[[], None] | None]:
    """Take the connection in `idle`, or else make one. Return it, and a function that puts it there, if any.

    It is kept under the time at which the socket was bound, so that it never leads to the server of a deleted home.
    """
    if idle is None:
        return connect(home, route), None
    try:
        bound_at = os.stat(_current_socket(home)).st_mtime_ns
    except OSError:
        return connect(home, route), None
    connection = idle.pop(bound_at, None) or connect(home, route)
    idle.clear()
    return connection, lambda: idle.update({bound_at: connection})


def connect_if_running(home: str) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(_current_socket(home))
    except OSError:
        connection.close()
        return None
    return connection


def stop_server(home: str) -> bool:
    """Stop the home's server and wait for it to exit. Return whether one was running."""
    if not os.path.isdir(home):
        return False
    running = (lock := try_lock(home)) is None
    os.close(take_over(home, only_automatic=False) if lock is None else lock)
    return running


def restart_server(home: str) -> None:
    """Ask the home's server to restart, without waiting. A server that a client started only stops."""
    if connection := connect_if_running(home):
        connection.settimeout(WAIT_SECONDS)
        try:
            wire.post(connection, "/v1/stop?restart", {}, b"").read()
        except (EOFError, OSError):
            return


def take_over(home: str, *, only_automatic: bool) -> int:
    """Make the home's server exit, and return the home's lock."""
    deadline = time.monotonic() + WAIT_SECONDS
    path = "/v1/stop?only_automatic" if only_automatic else "/v1/stop"
    while (lock := try_lock(home)) is None:
        if time.monotonic() > deadline:
            raise Unavailable(f"The server that holds {home} does not stop.", f"See {log_path(home)}.")
        if connection := connect_if_running(home):
            connection.settimeout(WAIT_SECONDS)
            try:
                response = wire.post(connection, path, {}, b"")
                response.read()
            except (EOFError, OSError):
                continue
            if response.status == Conflict.status:
                raise Conflict(f"Another `anchorline serve` holds {home}.", "`anchorline stop` ends it.")
        time.sleep(0.02)
    return lock


def try_lock(home: str) -> int | None:
    """Return a descriptor that locks the home while it is open, or None if another process has the lock."""
    import fcntl

    try:
        os.makedirs(home, 0o700, exist_ok=True)
        lock = os.open(lock_path(home), os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise Unavailable(
            f"Cannot keep state in {home}: {error.strerror}.", "Set ANCHORLINE_HOME to a folder that you can write to."
        ) from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock


def listen(home: str) -> socket.socket:
    """Bind the home's socket. Only the holder of the home's lock may call this."""
    path = socket_path(home)
    if os.path.lexists(path):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(_BACKLOG)
    return listener


def socket_path(home: str) -> str:
    """Return the path of the home's socket, which is under /tmp if the home's own path is too long for one."""
    path = os.path.join(home, "server.sock")
    if len(os.fsencode(path)) <= _SOCKET_PATH_BYTES:
        return path
    from hashlib import sha256

    # Not TMPDIR, on which the clients of one home may disagree.
    folder = f"/tmp/anchorline-{os.getuid()}"
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.lstat(folder)
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Unavailable(f"{folder} is open to other users.", "Remove it, or choose a shorter ANCHORLINE_HOME.")
    return f"{folder}/{sha256(os.fsencode(home)).hexdigest()[:32]}.sock"


def lock_path(home: str) -> str:
    return os.path.join(home, "server.lock")


def log_path(home: str) -> str:
    return os.path.join(home, "server.log")


def _current_socket(home: str) -> str:
    """Return `socket_path`, or raise `OSError` if the home was deleted, which a socket under /tmp outlives."""
    os.stat(lock_path(home))
    return socket_path(home)


def _start(home: str, lock: int, route: str) -> socket.socket:
    """Start a server, hand it the lock and the socket, and return a connection to it."""
    import subprocess
    import threading
    from contextlib import closing

    log_file = log_path(home)
    try:
        if os.path.exists(log_file) and os.path.getsize(log_file) > _LOG_BYTES:
            os.replace(log_file, f"{log_file}.old")
        with closing(listen(home)) as listener, open(log_file, "ab") as log:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(socket_path(home))
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", "anchorline.api", str(lock), str(listener.fileno()), route],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=os.environ | {"ANCHORLINE_HOME": home},
                pass_fds=(lock, listener.fileno()),
                start_new_session=True,
            )
    finally:
        os.close(lock)
    # A long-lived client must not leave a zombie behind when the server exits.
    threading.Thread(target=server.wait, daemon=True).start()
    return connection
