"""`import` and `export`, for a folder."""

from contextlib import suppress
from pathlib import Path

from automations.access.backends import AnyOrganization, User
from automations.cli.options import read_flow_file
from automations.cli.output import print_done, say
from automations.conf import config
from automations.errors import Error, NotFound
from automations.flows import folders
from automations.graph.file import FlowFile, parse_file
from automations.values import Json, storable


def _flow_files(folder: Path) -> list[Path]:
    # Hidden files are an editor's or an operating system's.
    return sorted(each for each in folder.glob("[!.]*") if each.suffix.lower() == ".json" and not each.is_dir())


def read(folder: Path) -> dict[str, Json]:
    documents = {}
    for path in _flow_files(folder):
        with folders.naming(path.name):
            documents[storable(path.name)] = read_flow_file(str(path))
    if not documents:
        raise NotFound(f"{folder} has no .json file.")
    return documents


def _present(folder: Path) -> dict[str, FlowFile]:
    files = {}
    for path in _flow_files(folder):
        with suppress(Error):  # whatever is no flow file is no flow's
            files[path.name] = parse_file(read_flow_file(str(path)), config())
    return files


def export(user: User, organization: AnyOrganization, folder: Path, *, published: bool, as_json: bool) -> None:
    files = folders.export_all(user, organization, published=published, present=_present(folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise NotFound(f"Cannot write to {folder}: {error.strerror}.") from None
    others = [path.name for path in _flow_files(folder) if path.name not in files]
    print_done({"files": list(files), "others": others}, f"{len(files):,} flows are in {folder}.", as_json)
    if others and not as_json:
        say(f"These are none of them, and were left alone: {', '.join(others)}")
