"""Which runs a record's data may have reached, from the runs that are linked to it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from automations.chunks import chunks
from automations.events.types import RECORD_PREFIX
from automations.models import RecordLink, Run
from automations.runs.record_links import Link, Record


class Member(NamedTuple):
    id: UUID
    root: UUID | None
    parent: UUID | None
    awaited: bool
    origin: str
    successor: UUID | None
    flow: UUID


@dataclass
class Lineage:
    record: Record
    reached: set[UUID] = field(default_factory=set)  # also runs that are gone
    roots: set[UUID] = field(default_factory=set)
    members: dict[UUID, Member] = field(default_factory=dict)  # every run of those chains that still exists
    _children: dict[UUID, list[Member]] = field(default_factory=lambda: defaultdict(list))

    def holds(self, run_id: UUID, root: UUID) -> bool:
        """Of a pruned run in the middle of a chain nothing is known, so it is taken to have had the data."""
        return run_id in self.reached or (run_id != root and run_id not in self.members)

    def trace(self) -> "Lineage":
        linked = dict(self.record.links().values_list("run", "root"))
        linked |= dict(self.record.lists().values_list("run", "root"))
        new = set(linked) | self._load(set(linked.values()))
        while new := new - self.reached:
            self.reached |= new
            runs = [self.members[run_id] for run_id in new if run_id in self.members]
            # A caller is given the output of the run that it waits for.
            callers = {run.parent for run in runs if run.awaited and run.parent} - self.reached
            children = [child for run_id in new for child in self._children[run_id]]
            restarts = self._restarts(runs)
            new = callers | self._heirs(children) | set(restarts) | self._load(set(restarts.values()))
        return self

    def _load(self, roots: set[UUID]) -> set[UUID]:
        """Read these chains. Returns the runs in them that may have got the data from a run that is gone."""
        loaded = list[Member]()
        for some in chunks(roots - self.roots):
            for which in (Q(pk__in=some), Q(root__in=some, root__isnull=False)):
                loaded += map(Member._make, Run.objects.filter(which).values_list(*Member._fields))
        self.roots |= roots
        for run in loaded:
            self.members[run.id] = run
            if run.parent:
                self._children[run.parent].append(run)
        return self._heirs([run for run in loaded if run.parent and run.root and self.holds(run.parent, run.root)])

    def _restarts(self, runs: Collection[Member]) -> dict[UUID, UUID]:
        """The runs that started these over, or that these started over, with their roots. They have one payload."""
        later = [Q(pk__in=some) for some in chunks(run.successor for run in runs if run.successor)]
        earlier = [
            Q(flow__in={run.flow for run in some}, successor__in=[run.id for run in some])
            for some in chunks(run for run in runs if run.origin == "retry")
        ]
        rows = (row for which in later + earlier for row in Run.objects.filter(which).values_list("pk", "root"))
        return {run_id: root or run_id for run_id, root in rows}

    def _heirs(self, children: Collection[Member]) -> set[UUID]:
        """Those that may have been given the record's data."""
        # A change to another record passes on that record alone. One to this record has its own link.
        heirs = {run.id for run in children if run.id not in self.reached and not run.origin.startswith(RECORD_PREFIX)}
        # A run whose input is known has its own link too, if the record is in it.
        known, unsure = set[UUID](), set[UUID]()
        for link in _links(heirs):
            if link.given:
                known.add(link.run)
                if link.model in self.record.names and not (link.record or link.listed):
                    unsure.add(link.run)
        return heirs - (known - unsure)

    def shared(self, erased: Collection[tuple[str, str]]) -> set[UUID]:
        """Those of the reached runs that may also work for other records than these, each a model and an id."""
        linked, shared = set[UUID](), set[UUID]()
        for link in _links(self.reached):
            linked.add(link.run)
            if any((link.model, id) not in erased for id in link.listed.split("\n")[1:-1] or [link.record]):
                shared.add(link.run)
        # What a run on the erased records alone has started is for them too. Of any other run that is not known.
        alone = new = linked - shared
        while new:
            new = {run.id for parent in new for run in self._children[parent]} - shared - alone
            alone = alone | new
        return self.reached - alone


def _links(run_ids: Collection[UUID]) -> Iterator[Link]:
    """Callers compare the model, or the database might go through all of the model's links."""
    for some in chunks(run_ids):
        yield from map(Link._make, RecordLink.objects.filter(run__in=some).values_list(*Link._fields).iterator(200))
