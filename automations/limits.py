"""The limits, apart from Django so that the plain layers can use them. `conf` fills them from settings."""

from dataclasses import dataclass

from pydantic import PositiveInt

from automations.errors import TooLarge

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    max_nodes: PositiveInt = 1_000
    max_edges: PositiveInt = 5_000
    max_depth: PositiveInt = 64
    max_loop_depth: PositiveInt = 16
    max_body_bytes: PositiveInt = 5 * MB
    max_output_bytes: PositiveInt = 5 * MB
    max_run_bytes: PositiveInt = 100 * MB
    max_variables: PositiveInt = 1_000
    max_log_lines: PositiveInt = 200
    max_log_line_length: PositiveInt = 2_000

    def check(self, limit: str, amount: int, what: str) -> None:
        if amount > getattr(self, limit):
            raise self.exceeded(limit, what)

    def exceeded(self, limit: str, what: str) -> TooLarge:
        return TooLarge(f"{what} is over the limit of {getattr(self, limit):,} (AUTOMATIONS_{limit.upper()}).")
