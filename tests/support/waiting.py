import socket
import time
from concurrent.futures import ThreadPoolExecutor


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
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
