"""The two ways to a connection with vpcd, the virtual reader that vsmartcard adds to pcscd."""

import contextlib
import errno
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

from camille import saving
from camille.card import vpcd
from facade.core.errors import RefusedError, require

HOST = "127.0.0.1"
DRIVER = Path("/usr/lib/pcsc/drivers/serial/libifdvpcd.so")
SOCKET_VARIABLE = "PCSCLITE_CSOCK_NAME"  # where PC/SC clients look for pcscd

_SYSTEM_SOCKET = "/run/pcscd/pcscd.comm"
_DAEMONS = "/usr/sbin"  # which is not on an ordinary user's path
_RETRY_SECONDS = 0.2
_RECONNECT_SECONDS = 1.0
# pcscd takes a socket of another name only as systemd hands one over: as descriptor 3.
_ACTIVATE = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'

Readers = Generator[socket.socket, None, None]


def program() -> str | None:
    return shutil.which("pcscd") or shutil.which("pcscd", path=_DAEMONS)


def system_reader(port: int, on_wait: Callable[[], None]) -> Readers:
    """Connects to the vpcd that listens in the system's pcscd, and again whenever it comes back."""
    threading.Thread(target=_keep_awake, daemon=True).start()
    connection = _connect(port)
    while True:
        if connection is None:
            on_wait()
        while connection is None:
            time.sleep(_RETRY_SECONDS)
            connection = _connect(port)
        with connection:
            yield connection
        connection = None


def _keep_awake() -> None:
    """systemd starts pcscd for a client, and it exits after a minute with none. So we are one."""
    while True:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as client:
            client.connect(os.environ.get(SOCKET_VARIABLE, _SYSTEM_SOCKET))
            client.recv(1)
        time.sleep(_RECONNECT_SECONDS)


def _connect(port: int) -> socket.socket | None:
    try:
        connection = socket.create_connection((HOST, port))
    except ConnectionError:
        return None
    # vpcd's ports are among those that Linux hands to clients, so a socket can meet itself.
    if connection.getsockname() == (HOST, port):
        connection.close()
        return None
    return connection


def own_reader(path: Path) -> Readers:
    """Runs a pcscd for the clients of the socket at `path`. Its vpcd connects to us, once.

    The system's pcscd cannot be set up so: vpcd 0.8 aborts it whenever a slot has no connection.
    """
    pcscd = program()
    cause = "pcscd or vpcd is missing; `camille doctor` says how to get them"
    require(pcscd and DRIVER.exists(), None, cause)
    with contextlib.ExitStack() as cleanup:
        clients = cleanup.enter_context(_client_socket(path))
        log = cleanup.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        first, spare = map(cleanup.enter_context, _adjacent_listeners())
        device = f"{HOST}:{first.getsockname()[1]}"
        settings = f'FRIENDLYNAME "Virtual PCD"\nDEVICENAME {device}\nLIBPATH {DRIVER}\n'
        configuration = cleanup.enter_context(saving.in_memory(settings.encode()))
        slot = cleanup.enter_context(contextlib.ExitStack())  # closed only once pcscd has gone
        command = ["setpriv", "--pdeathsig=KILL", "sh", "-c", _ACTIVATE, "sh"]
        command += [str(pcscd), "--foreground", "--config", configuration]
        daemon = subprocess.Popen(
            command, stdin=clients.fileno(), stdout=log, stderr=log, start_new_session=True
        )
        cleanup.enter_context(daemon)
        cleanup.callback(daemon.kill)  # a gentler end would clear the system's /run/pcscd
        threading.Thread(target=_fill_spare_slot, args=[spare], daemon=True).start()
        if connection := _accept(first, daemon):
            yield slot.enter_context(connection)
        log.seek(0)
        raise RefusedError(f"pcscd has stopped\n{log.read()}".strip())


@contextlib.contextmanager
def _client_socket(path: Path) -> Iterator[socket.socket]:
    """Only its owner can connect. It takes the place of nothing but a socket that nobody serves."""
    with socket.socket(socket.AF_UNIX) as listener:
        with saving.blaming(path):
            if path.is_socket() and _is_abandoned(path):
                path.unlink()
            require(not os.path.lexists(path), None, f"{path} exists already")
            listener.bind(str(path))
        try:
            path.chmod(saving.PRIVATE)
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _is_abandoned(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == errno.ECONNREFUSED


def _adjacent_listeners() -> tuple[socket.socket, socket.socket]:
    """vpcd connects its second slot to the port after that of its first."""
    while True:
        first = socket.create_server((HOST, 0))
        try:
            return first, socket.create_server((HOST, first.getsockname()[1] + 1))
        except OSError as error:
            first.close()
            if error.errno != errno.EADDRINUSE:
                raise


def _accept(listener: socket.socket, daemon: subprocess.Popen[bytes]) -> socket.socket | None:
    """And then listens no more."""
    with listener:
        listener.settimeout(_RETRY_SECONDS)
        while daemon.poll() is None:
            with contextlib.suppress(TimeoutError):
                return listener.accept()[0]
    return None


def _fill_spare_slot(listener: socket.socket) -> None:
    """pcscd opens the second slot only once the first has answered."""
    with contextlib.suppress(OSError):
        with listener:
            connection, _ = listener.accept()
        with connection:
            vpcd.stay_mute(connection)
