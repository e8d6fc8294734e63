"""Where Celery meets the queue: the tasks, and the signals that tell us about the worker."""

from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from functools import wraps
from time import monotonic
from typing import Any, ParamSpec
from uuid import UUID

from billiard.process import current_process
from celery import Task, current_task, shared_task, signals
from celery.schedules import crontab
from celery.worker import state
from django.apps import apps
from django.db import close_old_connections

from automations.access import mail
from automations.conf import config
from automations.runs import clock
from automations.runs.maintenance import chores, pruner, waker
from automations.runs.monitoring import pulse
from automations.runs.process import process
from automations.runs.sql.database import own_connection
from automations.runs.worker import loop
from automations.runs.worker.notifier import PING_TASK, WORK_TASK, time_limits, wake
from automations.runs.worker.slots import Slots

TICK_TASK = "automations.tick"
# Beat's clock sets the expiry and the worker's judges it, so it must outlast any difference between them.
TICK_EXPIRES_SECONDS = 900
PRUNE_TASK = "automations.prune"
PRUNE_REST_SECONDS = 0.5
MAX_WAITING_MESSAGES = 20

Arguments = ParamSpec("Arguments")


class _OwnLimits(Task):  # type: ignore[type-arg]
    def apply_async(self, *arguments: Any, **options: Any) -> Any:
        return super().apply_async(*arguments, **options | time_limits())


def _in_worker(function: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Take the connection for ours, unless the task is eager or called directly, and so may be inside a request."""

    @wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        request = current_task.request if current_task else None
        with own_connection() if request and not (request.is_eager or request.called_directly) else nullcontext():
            function(*arguments, **options)

    return run


@shared_task(base=_OwnLimits, name=WORK_TASK, bind=True, max_retries=None, ignore_result=True)
@_in_worker
def work(self: "Task[[str], None]", queue: str = "") -> None:
    """Execute ready runs for a slice of time."""
    if _is_swamped(self.request.id):
        return
    close_old_connections()
    if self.request.retries:
        waker.wake_due()
    countdown = loop.Slice(process.slots, queue).work()
    _post_mail_if_due()
    if countdown is not None:
        raise self.retry(countdown=countdown)


@shared_task(base=_OwnLimits, name=TICK_TASK, ignore_result=True, expires=TICK_EXPIRES_SECONDS)
@_in_worker
def tick() -> None:
    """Queue what has come due or lost its worker, and wake a worker in case a message was lost."""
    close_old_connections()
    # Ticks that piled up while no worker ran cost next to nothing.
    chores.do_chores(unless_done_within=0.25)
    wake(regardless=True)
    pulse.note_tick()


@shared_task(base=_OwnLimits, name=PING_TASK, ignore_result=True)
@_in_worker
def ping() -> None:
    close_old_connections()
    pulse.note(pulse.WORKER)


@shared_task(base=_OwnLimits, name=PRUNE_TASK, ignore_result=True, expires=1800)
@_in_worker
def prune(flow_ids: list[UUID] | None = None, after: UUID | None = None) -> None:
    """Delete old runs for a slice of time, and leave the rest to another task."""
    close_old_connections()
    if flow_ids is None:
        pruner.prune_the_rest()
        flow_ids = pruner.crowded_flows()
    ends = monotonic() + loop.SLICE_SECONDS
    for index, flow_id in enumerate(flow_ids):
        for _, reached in pruner.prune_flow(flow_id, None if index else after):
            if monotonic() > ends:
                prune.apply_async((flow_ids[index:], reached), countdown=PRUNE_REST_SECONDS)
                return


@shared_task(base=_OwnLimits, name="automations.mail", ignore_result=True, expires=TICK_EXPIRES_SECONDS)
@_in_worker
def send_mail() -> None:
    """A task of its own, so that a slow mail server holds up no run and no tick."""
    close_old_connections()
    ends = monotonic() + loop.SLICE_SECONDS
    if process.mailing.acquire(blocking=False):
        try:
            while mail.send_next(clock.now()) and monotonic() < ends:
                pass
        finally:
            process.mailing.release()


def _is_swamped(task_id: str | None) -> bool:
    """Wake-ups can come faster than a busy worker answers them. They all say the same, and ticks wait behind them."""
    waiting = len(state.reserved_requests) - len(state.active_requests)
    # A prefork process does not find its task here: it has only a stale copy of the worker's state.
    return task_id in state.requests and waiting > MAX_WAITING_MESSAGES


def _post_mail_if_due() -> None:
    if config().send_email and process.is_time_for("mail", 1) and mail.due(clock.now()).exists():
        send_mail.delay()


@signals.beat_init.connect
def _schedule_tick(sender: Any, **_: Any) -> None:
    hourly: dict[str, Any] = {"task": PRUNE_TASK, "schedule": crontab(minute="17")}
    if apps.is_installed("django_celery_beat"):
        # The last beat's clock may have been ahead of this one's, which would then wait for it to catch up.
        apps.get_model("django_celery_beat.PeriodicTask").objects.filter(name=TICK_TASK).update(last_run_at=None)
    else:
        # Celery's own beat forgets when it last pruned. Prune at the start, or short sessions might never do so.
        hourly["last_run_at"] = sender.app.now() - timedelta(hours=1)
    sender.scheduler.update_from_dict({TICK_TASK: {"task": TICK_TASK, "schedule": 1.0}, PRUNE_TASK: hourly})


@signals.worker_init.connect
def _count_slots(sender: Any, **_: Any) -> None:
    autoscale = sender.options.get("autoscale")
    concurrency = max(sender.concurrency, autoscale[0] if autoscale else 0)
    process.slots = Slots(concurrency, config().slots or concurrency)


@signals.worker_process_init.connect
def _take_slot(**_: Any) -> None:
    process.slots.become_child(getattr(current_process(), "index", 0))


@signals.worker_shutting_down.connect
def _hand_runs_back(**_: Any) -> None:
    process.stopping.value = True
