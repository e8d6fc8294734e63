from argparse import REMAINDER
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from automations.cli.main import main

PROGRAM = "manage.py automations"


class Command(BaseCommand):
    help = "Run, validate, import and export flows."

    def run_from_argv(self, argv: list[str]) -> None:
        # Past Django's own parser, which would answer --help itself.
        main(argv[2:], PROGRAM)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("arguments", nargs=REMAINDER)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            main(options["arguments"], PROGRAM)
        except SystemExit as end:
            if end.code:
                raise
