"""Calls a function in a child process, under a limit on time and memory.

A small document can cost a parser minutes or gigabytes, and a template's fuel does not count memory. Here that
fails one step, and not the worker.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from importlib import import_module
from typing import Any

from automations.errors import Error, Invalid, TemporaryError, TooLarge
from automations.limits import Limits

MOST_IDLE = 4
GRACE_SECONDS = 2
_OUT_OF_MEMORY = 12

# By process, as a fork must not share its parent's pipes.
_idle: dict[tuple[int, int], list["subprocess.Popen[bytes]"]] = defaultdict(list)


class NoResult(TemporaryError):
    """The child ran out of time or died, so how far its function came is not known."""


def isolated(limits: Limits, function: str, *arguments: object, seconds: float | None = None) -> Any:
    """`function` is "module.name" within this package, which only the child then has to load."""
    idle = _idle[os.getpid(), limits.max_format_bytes]
    child, late = _take(idle, limits.max_format_bytes), threading.Event()
    assert child.stdin
    assert child.stdout

    def give_up() -> None:
        late.set()
        child.kill()

    timer, is_sound = threading.Timer(seconds or limits.format_seconds, give_up), False
    timer.start()
    try:
        pickle.dump((function, arguments, timer.interval), child.stdin)
        child.stdin.flush()
        result, error = pickle.load(child.stdout)
        is_sound = not isinstance(error, MemoryError)
    except (OSError, EOFError, pickle.UnpicklingError):
        code = child.wait()
        result = None
        error = TimeoutError() if late.is_set() else _cause_of_death(code)
    finally:  # also when the worker interrupts its task, as Celery's soft time limit does
        timer.cancel()
        if is_sound and not late.is_set() and len(idle) < MOST_IDLE:
            idle.append(child)
        else:
            child.kill()
            child.communicate()
    if isinstance(error, TimeoutError) and seconds:
        raise NoResult(f"No answer came within {seconds:g} s.")
    if isinstance(error, TimeoutError):
        raise limits.exceeded("format_seconds", "The time")
    if isinstance(error, MemoryError):
        raise limits.exceeded("max_format_bytes", "The memory that this needs")
    if error:
        raise error
    return result


def _cause_of_death(code: int) -> Exception:
    if code == -signal.SIGSEGV:  # a library's stack ran over
        return TooLarge("It nests too deeply, or chains too many parts.")
    if code in (-signal.SIGABRT, _OUT_OF_MEMORY):
        return MemoryError()
    return NoResult(f"The process that does this work ended with the status {code}.")


def _take(idle: list["subprocess.Popen[bytes]"], most_bytes: int) -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (child := idle.pop()).poll() is not None:
            child.communicate()
        return child
    # Without our environment, whose PGPASSWORD, for one, would go to a flow's database.
    env = {"PYTHONPATH": os.pathsep.join(sys.path), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    env |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SSL_CERT_FILE") if name in os.environ}
    command = [sys.executable, "-P", "-m", __name__, str(most_bytes)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env)


def _serve(most_bytes: int) -> None:
    """Until the worker closes the pipe. Signals to stop are the worker's to act on."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":  # the others do not enforce it
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    alarm = getattr(signal, "alarm", lambda seconds: 0)  # Windows has none
    try:
        while True:
            function, arguments, seconds = pickle.load(sys.stdin.buffer)
            alarm(math.ceil(seconds) + GRACE_SECONDS)  # a worker that was killed cannot end us
            answers.write(_answer(function, arguments))
            answers.flush()
            alarm(0)
    except (EOFError, BrokenPipeError):
        pass
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)


def _answer(function: str, arguments: tuple[object, ...]) -> bytes:
    module, _, name = function.partition(".")
    try:
        return pickle.dumps((getattr(import_module(f"automations.formats.{module}"), name)(*arguments), None))
    except (Error, TemporaryError, MemoryError) as error:
        return pickle.dumps((None, error))
    except RecursionError:
        return pickle.dumps((None, TooLarge("It nests too deeply.")))
    except Exception as error:  # a library's own, which the same document would repeat
        return pickle.dumps((None, Invalid(f"{type(error).__name__}: {error}")))


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
