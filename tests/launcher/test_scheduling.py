import os
import sys

import psutil
import pytest

from reach_core import processes
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these controls.")


def test_web_processes_take_a_core_each_only_if_that_uses_every_core(gateway):
    cores = sorted(os.sched_getaffinity(0))
    server = psutil.Process(gateway.pid("web"))
    eventually(lambda: sum(beat.role == "web" for beat in processes.alive(2).values()) == 2)

    serving = [child for child in server.children() if child.num_threads() > 2]
    allowed = sorted(process.cpu_affinity() for process in serving)

    assert allowed == ([[cores[0]], [cores[1]]] if len(cores) == 2 else [cores, cores])
    assert server.cpu_affinity() == cores
