"""Finding who listens, and starting their runs without ever failing the code that caused the event."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q

from automations.access import rules
from automations.access.backends import organization_by_id
from automations.errors import Denied, NotFound, PermanentError
from automations.graph.issues import InvalidFlow
from automations.models import Listener
from automations.records.sources import Reach
from automations.runs import clock, record_links
from automations.runs.enqueue import Records, enqueue
from automations.runs.plans import Target, entrance
from automations.runs.sql.database import is_passing, write_turn
from automations.triggers.firing import fire
from automations.values import Json

logger = logging.getLogger(__name__)

WITHHELD = "What triggered this run is not kept, as its owner may not see it."


@dataclass
class Listening:
    target: Target
    organization_id: object
    id: int

    @property
    def settings(self) -> Any:
        return entrance(self.target.version_id).plan.trigger_settings

    def reach(self) -> Reach:
        owner = rules.run_owner(self.target.owner_id, self.organization_id)
        return Reach(owner, organization_by_id(self.organization_id))

    def fire(self, name: str, payload: Json, actor_id: object = None, records: Records = ()) -> bool:
        if entrance(self.target.version_id).is_delivery:
            records = [*records, *record_links.in_payload(payload)]
            payload = {"type": name, "timestamp": clock.now(), "data": payload}
        return fire(self.target, payload, name, actor_id=actor_id, records=records) is not None

    def safely(
        self, origin: str, start: Callable[["Listening"], object], *, catches_up: bool = False, retried: bool = False
    ) -> None:
        """What cannot start leaves a failed run, unless the owner is only denied and the trigger `catches_up` later.

        If the caller is `retried`, a passing fault of the database is raised, so that the payload is not lost.
        """
        try:
            with write_turn(), transaction.atomic():  # a savepoint, since a project's `visible` may break a query
                start(self)
        except (Denied, NotFound) as error:
            if not catches_up:
                # Not the code of an owner who is gone: that offers the run to an heir, and there is nothing to retry.
                enqueue(self.target, None, origin, error=Denied(f"{error} {WITHHELD}"))
        except InvalidFlow as error:
            enqueue(self.target, None, origin, error=error)
        except Exception as error:
            if retried and is_passing(error):
                raise
            logger.exception("The trigger of flow %s failed.", self.target.flow_id)
            # Without the payload, as it is not known that the owner may see it.
            enqueue(
                self.target, None, origin, error=PermanentError(f"The trigger failed: {type(error).__name__}: {error}")
            )


def listening(which: Q) -> list[Listening]:
    rows = Listener.objects.filter(which).values_list("flow", "flow__published", "flow__owner", "organization", "id")
    return [Listening(Target(*row[:3]), *row[3:]) for row in rows]
