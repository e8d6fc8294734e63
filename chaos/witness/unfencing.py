"""Takes the lease's token out of the statement that saves runs, to show that the harness notices."""

from automations.runs.sql import saves

FENCE = " AND run.lease = new.held"


def unfence() -> None:
    fenced = saves._statement
    if fenced().count(FENCE) != 1:
        raise RuntimeError(f'The patch no longer applies: runs/sql/saves.py does not have "{FENCE}" exactly once.')
    saves._statement = lambda: fenced().replace(FENCE, "")  # type: ignore[assignment]
