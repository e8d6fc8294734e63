"""Where Celery meets the queue: two tasks, and the signals that tell us about the worker."""

from typing import Any

from billiard.process import current_process
from celery import Task, shared_task, signals
from django.apps import apps
from django.db import close_old_connections

from automations.conf import config
from automations.runs import chores, worker
from automations.runs.slots import Slots
from automations.runs.wakeups import WORK_TASK, wake

TICK_TASK = "automations.tick"
# Beat's clock sets the expiry and the worker's judges it, so it must outlast any difference between them.
TICK_EXPIRES_SECONDS = 900

_slots = Slots(concurrency=64, capacity=64)  # until a worker says how many it has


@shared_task(name=WORK_TASK, bind=True, max_retries=None, ignore_result=True)
def work(self: "Task[[], None]") -> None:
    """Execute ready runs for a slice of time."""
    close_old_connections()
    if self.request.retries:
        chores.wake_due()
    countdown = worker.Slice(_slots).work()
    if countdown is not None:
        raise self.retry(countdown=countdown)


@shared_task(name=TICK_TASK, ignore_result=True, expires=TICK_EXPIRES_SECONDS)
def tick() -> None:
    """Queue what has come due or lost its worker, and wake a worker in case a message was lost."""
    close_old_connections()
    # Ticks that piled up while no worker ran cost next to nothing.
    chores.do_chores(unless_done_within=0.25)
    wake(regardless=True)


@signals.beat_init.connect
def _schedule_tick(sender: Any, **_: Any) -> None:
    if apps.is_installed("django_celery_beat"):
        # The last beat's clock may have been ahead of this one's, which would then wait for it to catch up.
        apps.get_model("django_celery_beat.PeriodicTask").objects.filter(name=TICK_TASK).update(last_run_at=None)
    sender.scheduler.update_from_dict({TICK_TASK: {"task": TICK_TASK, "schedule": 1.0}})


@signals.worker_init.connect
def _count_slots(sender: Any, **_: Any) -> None:
    global _slots
    autoscale = sender.options.get("autoscale")
    concurrency = max(sender.concurrency, autoscale[0] if autoscale else 0)
    _slots = Slots(concurrency, config().slots or concurrency)


@signals.worker_process_init.connect
def _take_slot(**_: Any) -> None:
    _slots.become_child(getattr(current_process(), "index", 0))


@signals.worker_shutting_down.connect
def _hand_runs_back(**_: Any) -> None:
    worker.stopping.set()
