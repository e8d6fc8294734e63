from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from automations.pages import texts


class Command(BaseCommand):
    help = "Writes the texts of the automations pages into the project, where makemessages finds them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="A folder of the project, such as texts.")

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        try:
            written = texts.write(folder)
        except OSError as error:
            raise CommandError(f"Cannot write the texts: {error}") from None
        self.stdout.write(f"Wrote {' and '.join(map(str, written))}. Now run makemessages.")
