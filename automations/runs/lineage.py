"""Which runs a record's data may have reached, from the runs that are linked to it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, Subquery, TextField, Value
from django.db.models.functions import Coalesce, NullIf

from automations import values
from automations.chunks import chunks
from automations.events.types import RECORD_PREFIX
from automations.models import RecordLink, Run, Step
from automations.runs.record_links import Record, stored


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
    shared: set[UUID] = field(default_factory=set)  # those of them that also work for other records
    roots: set[UUID] = field(default_factory=set)
    members: dict[UUID, Member] = field(default_factory=dict)  # every run of those chains that still exists
    _children: dict[UUID, list[Member]] = field(default_factory=lambda: defaultdict(list))
    _others: dict[UUID, set[str]] = field(default_factory=lambda: defaultdict(set))  # by root: the model's other ids

    def holds(self, run_id: UUID, root: UUID) -> bool:
        """Of a pruned run in the middle of a chain nothing is known, so it is taken to have had the data."""
        return run_id in self.reached or (run_id != root and run_id not in self.members)

    def trace(self) -> "Lineage":
        linked = dict(self.record.links().values_list("run", "root"))
        linked |= dict(self.record.lists().values_list("run", "root"))
        for run_id, root, ids in self._other_ids(linked):
            self._others[root] |= ids
            self.shared.add(run_id)
        new = set(linked) | self._load(set(linked.values()))
        while new := new - self.reached:
            self.reached |= new
            runs = [self.members[run_id] for run_id in new if run_id in self.members]
            # A caller is given the output of the run that it waits for.
            callers = {run.parent for run in runs if run.awaited and run.parent} - self.reached
            self.shared |= callers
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
        heirs = [run for run in children if run.id not in self.reached and not run.origin.startswith(RECORD_PREFIX)]
        return {run.id for run in heirs} - set(self._for_others([run for run in heirs if run.root in self._others]))

    def _for_others(self, runs: Collection[Member]) -> Iterator[UUID]:
        """Those that a run over many records has started for another one of them."""
        first_step = Step.objects.filter(run=OuterRef("pk"), number=0).values("output")
        given = Coalesce(NullIf("payload", Value("")), Subquery(first_step), Value("null"), output_field=TextField())
        for some in chunks(run.id for run in runs):
            has_others = {run_id for run_id, _, _ in self._other_ids(some)}
            for run_id, root, text in Run.objects.filter(pk__in=some).values_list("pk", "root", given).iterator(50):
                payload = values.decode(text)
                id = payload.get("id") if isinstance(payload, dict) else None
                if (id is not None and stored(id) in self._others[root]) or (run_id in has_others and "[" not in text):
                    yield run_id

    def _other_ids(self, run_ids: Collection[UUID]) -> Iterator[tuple[UUID, UUID, set[str]]]:
        """Each link of these runs to other records of the same model: its run, its root and the ids."""
        for some in chunks(run_ids):
            # The model is compared here, or the database might go through all of the model's links.
            rows = RecordLink.objects.filter(run__in=some).values_list("run", "root", "model", "record", "listed")
            for run_id, root, model, id, listed in rows.iterator(200):
                if model in self.record.names and (ids := {id, *listed.split("\n")} - {"", self.record.id}):
                    yield run_id, root, ids
