"""Runs a module under a wrong clock. Usage: python -m devtools.skewed SECONDS MODULE [ARGUMENT ...]"""

import runpy
import sys
import time

import time_machine

if __name__ == "__main__":
    time_machine.travel(time.time() + float(sys.argv[1])).start()
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
