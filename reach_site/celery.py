"""The Celery app, and the processes that run it."""

import threading
import warnings

from celery import Celery
from celery.beat import Scheduler, Service
from celery.exceptions import SecurityWarning
from django.conf import settings

from reach_core import collector, processes
from reach_site.broker import broker_settings
from registry.tools import UPKEEP_QUEUE

app = Celery("reach", fixups=[], include=["executor.tasks"])
app.conf.update(
    **broker_settings(settings.REDIS_URL),
    broker_transport_options={
        "global_keyprefix": settings.REACH_REDIS_PREFIX,
        "socket_timeout": 5,
        "socket_connect_timeout": 1,
        "max_retries": 0,
        "priority_steps": [0],
        # The sweep recovers lost messages, so the broker need not keep books on them.
        "ack_emulation": False,
    },
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    worker_prefetch_multiplier=0,
    # Tasks return at once, so this cancels nothing. Unset, Celery warns at each reconnection.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    # A message costs more than most chores, so those of one period share it.
    beat_schedule={
        f"every {period} s": {
            "task": "executor.do_chores",
            "args": [path for path, seconds in settings.REACH_CHORES.items() if seconds == period],
            "schedule": period,
            "options": {"queue": UPKEEP_QUEUE, "retry": False},
        }
        for period in set(settings.REACH_CHORES.values())
    },
)
app.set_default()


def work(role: str, queues: tuple[str, ...]) -> None:
    """Serve these queues until SIGTERM, then finish the calls in hand."""
    from celery.apps import worker as worker_app

    from executor import snapshot, telemetry, threads
    from reach_site.launcher.checks import allow_many_sockets

    telemetry.begin(role)
    # Celery announces its shutdown past the log, in a line that is not JSON.
    vars(worker_app)["safe_say"] = lambda *_: None
    # It warns root of pickle, which is not accepted here.
    warnings.simplefilter("ignore", SecurityWarning)
    allow_many_sockets()
    snapshot.watch(role, queues)
    worker = app.Worker(
        pool="solo",
        queues=queues,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    collector.settle_in()
    try:
        worker.start()
    finally:
        threads.finish_work()
        processes.sign_off()


def start_beat() -> None:
    # Every chore is safe to repeat, so the schedule needs no memory, and two beats do no harm.
    beat = Service(app, scheduler_cls=Scheduler)
    threading.Thread(target=beat.start, name="beat", daemon=True).start()
