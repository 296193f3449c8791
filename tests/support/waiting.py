import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

# Below the ports that the system hands out, and apart from those of the other test process.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 2
_ports = iter(range(10_000 + os.getpid() % 70 * 200 + _worker, 32_000, 2))


def eventually(check, seconds=15):
    """The first true value that `check` gives."""
    give_up_at = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < give_up_at, f"Still {value!r} after {seconds} s."
        time.sleep(0.03)
    return value


def at_once(count, action):
    """The results of action(0) to action(count - 1), run side by side."""
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, range(count)))


def free_port():
    """Never the same one twice: the shared gateway may still call a port of an earlier test's."""
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("No port is left.")
