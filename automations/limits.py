"""The limits, apart from Django so that the plain layers can use them. `conf` fills them from settings."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import PositiveInt

from automations.errors import TooLarge

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    max_nodes: Annotated[PositiveInt, "In a flow"] = 1_000
    max_edges: Annotated[PositiveInt, "In a flow"] = 5_000
    max_depth: Annotated[PositiveInt, "Nesting of JSON"] = 64
    max_loop_depth: Annotated[PositiveInt, "Nesting of loops"] = 16
    max_body_bytes: Annotated[PositiveInt, "A request body, an input or a flow file"] = 5 * MB
    max_output_bytes: Annotated[PositiveInt, "One step's output. A loop's results count only against the run"] = 5 * MB
    max_run_bytes: Annotated[PositiveInt, "The inputs, outputs and logs of a run's steps, plus 64 bytes for each"] = (
        100 * MB
    )
    max_variables: Annotated[PositiveInt, "In a run"] = 1_000
    max_log_lines: Annotated[PositiveInt, "In one step's log. More are cut"] = 200
    max_log_line_length: Annotated[PositiveInt, "More is cut"] = 2_000
    max_file_bytes: Annotated[PositiveInt, "One file. An xlsx file may unpack to ten times as much"] = 25 * MB
    max_format_bytes: Annotated[PositiveInt, "Memory for reading or writing a document, or for SQL. On Linux"] = (
        1024 * MB
    )
    format_seconds: Annotated[PositiveInt, "Reading or writing one document or template"] = 60

    def check(self, limit: str, amount: float, what: str) -> None:
        if amount > getattr(self, limit):
            raise self.exceeded(limit, what)

    def exceeded(self, limit: str, what: str) -> TooLarge:
        return TooLarge(f"{what} is over the limit of {getattr(self, limit):,} (AUTOMATIONS_{limit.upper()}).")
