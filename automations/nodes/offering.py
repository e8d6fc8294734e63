"""`automations.action`: a typed function, or a Celery task, as a node."""

import inspect
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, overload

from celery import Celery, Task, current_app
from celery.exceptions import Retry
from celery.local import Proxy
from celery.utils.time import maybe_make_aware
from django.apps import apps

from automations.errors import Invalid, TemporaryError, explained
from automations.graph.registry import Effect, Function
from automations.records import checking as checking  # registers the check of the models that actions take
from automations.records.actions import Offer
from automations.records.exposing import improperly_configured
from automations.records.signatures import Signature
from automations.runs import clock


@overload
def action(
    function: Function,
    /,
    *,
    name: str | None = None,
    permission: str | None = None,
    effect: Effect = "external",
    repeatable: bool = False,
) -> Function: ...


@overload
def action(
    *, name: str | None = None, permission: str | None = None, effect: Effect = "external", repeatable: bool = False
) -> Callable[[Function], Function]: ...


def action(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    permission: str | None = None,
    effect: Effect = "external",
    repeatable: bool = False,
) -> Any:
    """Offer a function or a Celery task as a node, with a form from its signature. It is returned unchanged.

    `name` is by default the app's label and the function's name. Without a `permission`, only a superuser's flows
    may use it. An external call is never repeated by itself, unless it is `repeatable`.
    """
    if function is None:
        return partial(action, name=name, permission=permission, effect=effect, repeatable=repeatable)
    is_task = issubclass(type(function), Proxy | Task)  # isinstance would resolve the proxy
    plain = _function_of(function) if is_task else function
    try:
        if not inspect.isroutine(plain):
            raise Invalid("it is no function or Celery task. To name the node, write action(name=…)")
        if permission is not None and "." not in permission:
            raise Invalid(f'a permission reads "app_label.codename", and not {permission!r}')
        description = inspect.getdoc(plain) or f"Call {plain.__name__}."
        call = partial(_run_task, function) if is_task else function
        signature = Signature(plain, is_task=is_task)
        Offer(name or _name(plain), description, call, signature, effect, permission, repeatable).register()
    except Invalid as error:
        raise improperly_configured(f"Cannot offer {getattr(plain, '__name__', repr(plain))}", error) from None
    return function


def _name(function: Any) -> str:
    app = apps.get_containing_app_config(function.__module__)
    if not (app and function.__name__.isidentifier()):
        raise Invalid("it is no named function of an installed app, so give it a name")
    return f"{app.label}.{function.__name__}"


def _function_of(task: Any) -> Any:
    """The task's own function, without `self`.

    A shared task is looked up in the current app, which that finalizes. Were that the project's app, the
    `on_after_finalize` handlers of task modules that load later would never run. So a spare app stands in.
    """
    own = current_app._get_current_object()  # type: ignore[attr-defined]
    try:
        with Celery(fixups=[]):  # it makes itself the current app
            return task.run
    finally:
        own.set_current()


def _run_task(task: Any, /, **arguments: object) -> object:
    """In the flow's worker, so that the step has the task's result or its error."""
    # Called directly, `task.retry(exc=…)` raises that error. In an eager request it raises Retry and sends nothing.
    task.push_request(args=(), kwargs=arguments, called_directly=False, is_eager=True)
    try:
        result = task(**arguments)
        if isinstance(result, Retry):  # from retry(throw=False)
            raise result
    except Retry as retry:
        cause = f" {explained(retry.exc)}" if isinstance(retry.exc, Exception) else ""
        raise TemporaryError(f"The task asked to be tried again.{cause}", retry_after=_seconds(retry.when)) from retry
    finally:
        task.pop_request()
    return result


def _seconds(when: Any) -> float:
    """From a retry's `eta` or `countdown`."""
    return max((maybe_make_aware(when) - clock.now()).total_seconds() if isinstance(when, datetime) else when or 0, 0)
