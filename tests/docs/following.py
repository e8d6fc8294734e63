"""Follows a page as its reader would.

A block after "… `some/file`:" is added to that file. A shell block is run, and left running if the text before it
speaks of a terminal of its own. A text block is what the command before it prints, at once or soon.
"""

import re
import subprocess

from devtools.processes import Process, wait_for
from tests.processes.site import ROOT

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


def follow(text, folder, env, stack, after_start=lambda: None):
    def run(script):
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, timeout=120)

    _, *parts = pieces = _BLOCK.split(text)
    blocks = list(zip(pieces[::3], parts[::3], parts[1::3], strict=False))
    for (before, language, code), (_, next_language, printed) in zip(blocks, [*blocks[1:], ("", "", "")], strict=True):
        lead = before.strip().rpartition("\n\n")[2]
        if file := re.search(r"`([\w/.]+)`:$", lead):
            with (folder / file[1]).open("a") as opened:
                opened.write(f"\n{code}")
        elif language == "sh" and re.search(r"terminal of (its|their) own", lead):
            stack.enter_context(Process(["bash", "-ec", code], folder / "terminals.log", cwd=folder, env=env))
            after_start()
        elif language == "sh" and next_language == "text":
            wait_for(
                lambda code=code, printed=printed: printed.strip() in run(code).stdout, f"{code} to print {printed}", 60
            )
        elif language == "sh":
            done = run(code)
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


def page(name):
    return (ROOT / "docs" / name).read_text()
