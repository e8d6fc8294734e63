"""Sends runs through real processes while things break, and checks the guarantees against a ledger of its own."""

import argparse
import shutil
import tempfile
from itertools import cycle
from pathlib import Path
from typing import get_args

from chaos import audit, faults, rounds
from chaos.rig import Rig, Setup


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="one round for each")
    parser.add_argument("--setup", choices=get_args(Setup), help="by default, the rounds take them in turn")
    parser.add_argument(
        "--runs", type=int, default=10_000, help="at least; a round also lasts until each fault is done"
    )
    parser.add_argument("--rate", type=float, default=100, help="at most so many runs a second")
    parser.add_argument("--faults", nargs="+", choices=faults.KINDS, metavar="KIND", help=", ".join(faults.KINDS))
    parser.add_argument("--unfenced", action="store_true", help="take the lease's check out, so that it must fail")
    parser.add_argument("--logs", type=Path, help="an existing folder, for the logs of rounds that fail")
    options = parser.parse_args()
    plan = list(zip(options.seeds, cycle([options.setup] if options.setup else get_args(Setup))))
    if options.rate <= 0:
        parser.error("--rate must be above 0.")
    for _, setup in plan:
        if setup == "embedded" and (options.unfenced or set(options.faults or ()) - set(faults.kinds_for(setup))):
            parser.error(f"The embedded setup has no --unfenced, and only the faults {faults.kinds_for(setup)}.")
    return max(_round(seed, setup, options) for seed, setup in plan)


def _round(seed: int, setup: Setup, options: argparse.Namespace) -> int:
    print(f"\nSeed {seed}, {setup}", flush=True)
    folder, kinds = Path(tempfile.mkdtemp(prefix="chaos-", dir=options.logs)), options.faults or faults.kinds_for(setup)
    with Rig(setup, folder) as rig:
        rig.start(CHAOS_UNFENCED="1" * options.unfenced)
        breaches = rounds.play(rig, seed, options.runs, options.rate, kinds)
    if breaches:
        print(f"The processes' logs are in {folder}.")
    else:
        shutil.rmtree(folder)
    return audit.conclude(breaches)


if __name__ == "__main__":
    raise SystemExit(main())
