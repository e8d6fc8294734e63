"""Runs a script in Monty, a Python interpreter in a process of its own, with no files and no network."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from automations import values
from automations.conf import config
from automations.errors import Invalid, PermanentError
from automations.nodes.code import outside
from automations.nodes.code.lines import find_line
from automations.nodes.code.linking import without_symbols
from automations.nodes.code.script import ANSWERS, DATA, OUTSIDE, UNANSWERED, Program, Script
from automations.references.scope import Key, Scope
from automations.values import Json

if TYPE_CHECKING:
    from pydantic_monty import Monty, MontySession, SyncSnapshot

# As many as there can be slots: with fewer, runaway scripts would stall all the others.
MAX_PROCESSES = 256

# Calls to CPython are bounded by the time limit, and not by their number.
_MOST_CALLS = 10**9
# How far a script that calls CPython may overrun its limit. Quicker ones are spared a timer's thread.
_SLACK_SECONDS = 0.1


class _ScriptError(PermanentError):
    """An exception that the script raised."""


class _Unanswered(Exception):
    """The script met calls to CPython that it could not make. Whatever it did after the first is void."""

    def __init__(self, calls: dict[str, tuple[object, object, object]]) -> None:
        self.calls = calls


def run(script: Script, scope: Scope) -> Json:
    limits = config()
    roots = {"trigger": scope.trigger, "steps": scope.all_steps(), "vars": scope.vars, "item": scope.item}
    # As text, which takes a fraction of the memory that passing the values would.
    data = values.encode(
        [_only(value, [path.keys for path in script.reads if path.root == root]) for root, value in roots.items()]
    )
    result = _attempts(script, data, scope)
    if not isinstance(result, str):
        return None
    limits.check("max_output_bytes", len(result), "The size of the step's output")
    try:
        return values.decode(result)
    except Invalid:
        return values.parse(result, limits, "the result")  # which names the cause


def _attempts(script: Script, data: str, scope: Scope) -> object:
    """A script has no effect but its log, so it can be started again. All attempts share one limit on time."""
    deadline, logged = time.monotonic() + config().code_seconds, len(scope.logs)
    program, held = script.hopeful or script.full, 0
    answers: dict[str, list[object]] = {}
    try:
        while True:
            try:
                return _execute(program, {DATA: data, ANSWERS: answers, UNANSWERED: {}}, scope, deadline)
            except _ScriptError:
                if program is script.full:
                    raise
                program = script.full
            except _Unanswered as unanswered:
                for key, call in unanswered.calls.items():
                    answers.setdefault(key, []).append(answer := outside.call(deadline, *call))
                    if (held := held + len(key) + len(pickle.dumps(answer))) > config().code_bytes:
                        raise MemoryError from None
            del scope.logs[logged:]
    except (TimeoutError, MemoryError) as error:
        raise _failure(error, "", []) from None


def _execute(
    program: Program, inputs: dict[str, object], scope: Scope, deadline: float, *, again_if_killed: bool = True
) -> object:
    import pydantic_monty as monty  # here, as most processes never run code

    printed = _Printed(scope)
    try:
        with _pool(os.getpid()).checkout(
            limits={
                "max_feed_duration_secs": max(deadline - time.monotonic(), 0.001),
                "max_memory": config().code_bytes,
                "max_total_sleep_secs": 0,
                "max_suspensions": _MOST_CALLS,
            },
            assert_message_annotations=False,
        ) as session:
            try:
                began = time.monotonic()
                state = session.feed_start(program.source, inputs=inputs, print_callback=printed.write)
                result = _serve(session, state, began, deadline)
            except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
                if not isinstance(error.exception(), TimeoutError | MemoryError):
                    with suppress(RuntimeError, monty.MontyError):  # the script never began, or still awaits an answer
                        _require_answered(session, program)
                raise
            _require_answered(session, program)
            return result
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        frames = [(frame.line, frame.column, frame.end_column) for frame in error.traceback()]
        lines = [find_line(program.lines, program.source, *frame) for frame in frames]
        raise _failure(error.exception(), error.display("type-msg"), [line for line in lines if line]) from None
    except monty.MontyError as error:
        if isinstance(error, monty.MontyCrashedError) and (error.timed_out or time.monotonic() >= deadline):
            raise TimeoutError from None
        # Ctrl-C, or a service manager's SIGTERM, reaches the sandbox too, and is no fault of the script.
        if again_if_killed and isinstance(error, monty.MontyCrashedError):
            _pool.cache_clear()
            return _execute(program, inputs, scope, time.monotonic() + config().code_seconds, again_if_killed=False)
        raise PermanentError(f"The code could not run: {error}") from None
    finally:
        printed.flush()


def _serve(session: "MontySession", state: "SyncSnapshot", began: float, deadline: float) -> object:
    """Answers the script's calls until it ends. A limit that is met here is one that the script cannot catch."""
    import pydantic_monty as monty

    timer = None
    try:
        while not isinstance(state, monty.MontyComplete):
            resume = state.resume_auto
            if isinstance(state, monty.FunctionSnapshot) and (state.function_name, len(state.args)) == (OUTSIDE, 3):
                resume = partial(state.resume, {"return_value": outside.call(deadline, *state.args)})
            # The sandbox's own clock stands still while it waits for us, so it would let the script run on.
            if not timer and time.monotonic() > began + _SLACK_SECONDS:
                timer = threading.Timer(deadline - time.monotonic(), _kill, [session.worker_pid])
                timer.start()
            state = resume()
        return state.output
    finally:
        if timer:
            timer.cancel()
            timer.join()  # before the process goes back to the pool


def _kill(process_id: int) -> None:
    with suppress(OSError):
        os.kill(process_id, getattr(signal, "SIGKILL", signal.SIGTERM))


def _require_answered(session: "MontySession", program: Program) -> None:
    if OUTSIDE in program.source and (calls := session.feed_run(UNANSWERED)):
        raise _Unanswered(calls)


def _failure(cause: BaseException, message: str, lines: list[int]) -> Exception:
    if isinstance(cause, TimeoutError) and "sleep" not in message:
        return config().exceeded("code_seconds", "The code's running time, in seconds,")
    if isinstance(cause, MemoryError):
        return config().exceeded("code_bytes", "The code's memory")
    return _ScriptError(without_symbols(message) + (f" (line {lines[-1]})" if lines else ""))


def _only(value: Json, paths: Sequence[Sequence[Key]]) -> Json:
    """As much of a value as these paths read, so that a loop does not send a large payload with each item."""
    if not paths:
        return None
    if not isinstance(value, dict) or not all(paths):
        return value
    return {
        key: child if key == "headers" else _only(child, rest)
        for key in dict.fromkeys(path[0] for path in paths)
        if key in value
        for child, rest in [(value[key], [path[1:] for path in paths if path[0] == key])]
    }


class _Printed:
    """What the script prints, as lines of the step's log."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._open_line = ""

    def write(self, stream: str, text: str) -> None:
        *lines, rest = (self._open_line + text).split("\n", self._scope.limits.max_log_lines)
        self._open_line = rest[: self._scope.limits.max_log_line_length]
        for line in lines:
            self._scope.log(line)

    def flush(self) -> None:
        if self._open_line:
            self._scope.log(self._open_line)


@cache
def _pool(process_id: int) -> "Monty":
    from pydantic_monty import Monty

    return Monty(max_processes=MAX_PROCESSES).__enter__()
