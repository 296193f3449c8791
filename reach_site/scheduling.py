"""Tells Linux how to run a web process's threads. Other systems have no such controls."""

import os
import socket
import sys
import threading
from contextlib import suppress

from django.conf import settings

NICENESS_IN_A_FLOOD = 8


def keep_to_one_core() -> None:
    """Call it before any thread starts.

    A process runs Python on one core at a time anyway, and handing the interpreter to a thread on
    another core is slow. Unless every core gets its share, the system chooses.
    """
    if sys.platform != "linux":
        return
    cores = sorted(os.sched_getaffinity(0))
    if settings.REACH_WEB_PROCESSES % len(cores):
        return
    with socket.socket(socket.AF_UNIX) as claim:
        for place in range(settings.REACH_WEB_PROCESSES):
            with suppress(OSError):
                # The name is held until the process ends, and then free for its replacement.
                claim.bind(f"\0agent-reach-web-{os.getppid()}-{place}")
                claim.detach()
                os.sched_setaffinity(0, {cores[place % len(cores)]})
                return


class _Thread(threading.local):
    gives_way = False


_thread = _Thread()


def give_way_to_the_server() -> None:
    """Lowers this thread's priority for the rest of its life.

    Otherwise a flood waits for seconds in the server's own thread, where nothing can refuse it.
    """
    if not _thread.gives_way and sys.platform == "linux":
        _thread.gives_way = True
        os.nice(NICENESS_IN_A_FLOOD)
