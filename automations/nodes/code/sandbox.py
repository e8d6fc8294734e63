"""Runs a script in Monty, a Python interpreter in a process of its own, with no files and no network."""

import os
import time
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from automations import values
from automations.conf import config
from automations.errors import Invalid, PermanentError
from automations.nodes.code import outside
from automations.nodes.code.linking import without_symbols
from automations.nodes.code.script import DATA, OUTSIDE, Program, Script
from automations.references.scope import Key, Scope
from automations.values import Json

if TYPE_CHECKING:
    from pydantic_monty import Monty

# As many as there can be slots: with fewer, runaway scripts would stall all the others.
MAX_PROCESSES = 256

# Calls to CPython are bounded by the time limit, and not by their number.
_MOST_CALLS = 10**9


class _ScriptError(PermanentError):
    """An exception that the script raised."""


def run(script: Script, scope: Scope) -> Json:
    limits = config()
    roots = {"trigger": scope.trigger, "steps": scope.all_steps(), "vars": scope.vars, "item": scope.item}
    # As text, which takes a fraction of the memory that passing the values would.
    data = values.encode(
        [_only(value, [path.keys for path in script.reads if path.root == root]) for root, value in roots.items()]
    )
    deadline, logged = time.monotonic() + limits.code_seconds, len(scope.logs)
    try:
        result = _execute(script.hopeful or script.full, data, scope, deadline)
    except _ScriptError:
        if not script.hopeful:
            raise
        del scope.logs[logged:]
        result = _execute(script.full, data, scope, deadline)
    if not isinstance(result, str):
        return None
    limits.check("max_output_bytes", len(result), "The size of the step's output")
    try:
        return values.decode(result)
    except Invalid:
        return values.parse(result, limits, "the result")  # which names the cause


def _execute(program: Program, data: str, scope: Scope, deadline: float, *, again_if_killed: bool = True) -> object:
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
            state = session.feed_start(program.source, inputs={DATA: data}, print_callback=printed.write)
            # A limit that is met out here ends the script, which cannot catch it.
            while not isinstance(state, monty.MontyComplete):
                if time.monotonic() > deadline:  # the sandbox's own clock stands still while it waits for us
                    raise TimeoutError
                if isinstance(state, monty.FunctionSnapshot) and (state.function_name, len(state.args)) == (OUTSIDE, 3):
                    state = state.resume({"return_value": outside.call(deadline, *state.args)})
                else:
                    state = state.resume_auto()
            return state.output
    except (TimeoutError, MemoryError) as error:
        raise _failure(error, "", []) from None
    except monty.MontyRuntimeError as error:
        lines = [program.lines.get(frame.line) for frame in error.traceback()]
        raise _failure(error.exception(), error.display("type-msg"), [line for line in lines if line]) from None
    except monty.MontyError as error:
        if isinstance(error, monty.MontyCrashedError) and error.timed_out:
            raise _failure(TimeoutError(), "", []) from None
        # Ctrl-C, or a service manager's SIGTERM, reaches the sandbox too, and is no fault of the script.
        if again_if_killed and isinstance(error, monty.MontyCrashedError):
            _pool.cache_clear()
            return _execute(program, data, scope, time.monotonic() + config().code_seconds, again_if_killed=False)
        raise PermanentError(f"The code could not run: {error}") from None
    finally:
        printed.flush()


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
