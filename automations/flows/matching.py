"""Which stored flow each file of an import stands for."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from django.db.models import Q
from django.utils.text import slugify

from automations import values
from automations.access.backends import AnyOrganization
from automations.errors import Conflict
from automations.graph.file import FlowFile
from automations.models import Flow
from automations.values import Json


@dataclass(frozen=True)
class Source:
    """The folder that is imported. A path that is new may be an earlier folder's, as in a new checkout."""

    name: str
    is_path: bool = False


def key_of(flow: Flow) -> str:
    """Until a file gives it one, a flow's id serves as its key."""
    return flow.key or str(flow.id)


def file_stem(name: str) -> str:
    return slugify(name, allow_unicode=True)[:50]


def keys_differ(flow: Flow, file: FlowFile) -> bool:
    return bool(flow.key and file.key and flow.key != file.key)


def other_key(flow: Flow, key: str) -> Conflict:
    return Conflict(
        f'The flow "{flow}" has the key "{flow.key}", and this file of that name has "{key}".'
        " Give the file that key if it is the same flow, or else another name."
    )


def which_folder(flow: Flow) -> str:
    return f"If this is that folder, add --source {flow.source}. If it is another, give it a name with --source."


class Matcher:
    """By key, then by name, and then among the flows that the folder has brought before, by file name and nodes."""

    def __init__(self, organization: AnyOrganization, files: Mapping[str, FlowFile], source: Source | None) -> None:
        self.files, self.found = files, dict[str, Flow]()
        self._taken = set[Flow]()
        # An archived flow has a source only if it was pruned. It comes back with its file.
        rows = Flow.objects.filter(Q(archived=False) | Q(source__gt=""), organization=organization, kind=Flow.Kind.FLOW)
        self._flows = list(rows.defer("draft").order_by("-archived", "updated_at"))  # so that live ones win in a dict
        folders = defaultdict[str, list[Flow]](list)
        for flow in self._flows:
            if flow.source:
                folders[flow.source].append(flow)
        self.own = folders.get(source.name, []) if source else []
        self._perhaps_own = list[Flow]()
        if source and source.is_path and not self.own:
            self._match_at_new_path(source.name, folders)
        else:
            self._match()

    @property
    def without_file(self) -> list[Flow]:
        return [flow for flow in self.own if not flow.archived and flow not in self._taken]

    @property
    def left_elsewhere(self) -> list[Flow]:
        """Those of the folder that this one resembles. Their files are gone, or else are still in that folder."""
        return [flow for flow in self._perhaps_own if not flow.archived and flow not in self._taken]

    def _match(self) -> None:
        own = set(self.own)
        self._pair({key_of(flow): flow for flow in self._flows}, lambda _, file: file.key)
        holders = {
            name: flow
            for flow in self._flows
            for name in (flow.draft_name, flow.name)
            if name and flow not in self._taken and (flow in own or not flow.archived)
        }
        by_name = self._pair(holders, lambda _, file: file.name, any_key=True)
        by_file = {flow.source_file: flow for flow in self.own}
        for name, flow in by_name.items():
            file, earlier = self.files[name], by_file.get(name)
            if keys_differ(flow, file) and flow not in own:
                raise Conflict(f"{name}: {other_key(flow, file.key)}")
            if flow not in own and earlier and not earlier.archived and earlier not in self._taken:
                raise Conflict(f'{name} has been "{earlier}", and another flow is already called "{flow}".')
        # Not a pruned flow by its file name alone, which may have been used again for something else.
        self._pair({name: flow for name, flow in by_file.items() if not flow.archived}, lambda name, _: name)
        if len(self.found) < len(self.files):
            self._pair({_stored_nodes(flow): flow for flow in self.without_file}, lambda _, file: _nodes(file))
            self._match_exported()

    def _pair(
        self, flows: Mapping[str, Flow], by: Callable[[str, FlowFile], str], *, any_key: bool = False
    ) -> dict[str, Flow]:
        pairs = {}
        for name, file in self.files.items():
            if name in self.found or not (flow := flows.get(by(name, file))) or flow in self._taken:
                continue
            if any_key or not keys_differ(flow, file):
                self.found[name] = pairs[name] = flow
                self._taken.add(flow)
        return pairs

    def _match_exported(self) -> None:
        """For flows that no folder is known to have brought: the file that `export` would name, with its trigger."""
        unknown = {f"{file_stem(flow.name)}.json": flow for flow in self._flows if not (flow.source or flow.key)}
        for name, file in self.files.items():
            if name not in self.found and (flow := unknown.get(name)):
                triggers = _triggers(file)
                # Flows that are run by hand have the same trigger, so there the nodes have to say.
                is_manual = all(kind == "trigger.manual" for kind, _ in triggers)
                if _nodes(file) == _stored_nodes(flow) if is_manual else triggers == _triggers(_draft(flow)):
                    self._pair({name: flow}, lambda each, _: each)

    def _match_at_new_path(self, new_path: str, folders: Mapping[str, list[Flow]]) -> None:
        """A new checkout looks just like another folder that files were moved to.

        So of the folder that it resembles, only the flows that surely have a file here count as its own.
        """
        namesakes = {path for path in folders if PurePath(path).name == PurePath(new_path).name}
        live = {path: [flow for flow in flows if not flow.archived] for path, flows in folders.items()}
        common = {path: sum(map(self._is_here, flows)) for path, flows in live.items()}
        if likely := [
            path for path, count in common.items() if count > (0 if path in namesakes else len(live[path]) / 2)
        ]:
            self._perhaps_own = folders[max(likely, key=lambda path: (common[path], path in namesakes))]
            self.own = list(filter(self._is_here, self._perhaps_own))
        self._match()
        for flow in self.left_elsewhere if likely else (flow for path in sorted(namesakes) for flow in live[path]):
            name = flow.source_file
            if name in self.files and name not in self.found and not keys_differ(flow, self.files[name]):
                raise Conflict(f'{name}: "{flow}" came from a file of this name in {flow.source}. {which_folder(flow)}')

    def _is_here(self, flow: Flow) -> bool:
        for file in self.files.values():
            if file.key == key_of(flow) or (file.name == flow.name and not keys_differ(flow, file)):
                return True
        return flow.source_file in self.files and _nodes(self.files[flow.source_file]) == _stored_nodes(flow)


def _draft(flow: Flow) -> FlowFile:
    return FlowFile.model_validate(values.decode(flow.draft))


def _stored_nodes(flow: Flow) -> str:
    return _nodes(_draft(flow))


def _nodes(file: FlowFile) -> str:
    return values.encode([[node.name, node.type, node.settings] for node in file.nodes])


def _triggers(file: FlowFile) -> list[tuple[str, Json]]:
    return [(node.type, node.settings) for node in file.nodes if node.type.startswith("trigger.")]
