"""The `nodes` and `schema` commands."""

from automations import values
from automations.cli.options import AsJson
from automations.cli.output import print_json, print_rows, print_utf8, say
from automations.graph import catalog


def list_nodes(as_json: AsJson = False) -> None:
    """List the node types."""
    types = sorted(catalog.node_types(), key=lambda each: each["name"])
    print_rows([{key: each[key] for key in ("name", "effect", "description")} for each in types], as_json)


def show(name: str, as_json: AsJson = False) -> None:
    """Show a node type's settings, outputs and result."""
    described = catalog.describe(name)
    if as_json:
        return print_json(described)
    say(f"{name}: {described['description']}\n")
    say(f"Effect: {described['effect']}. Permission: {described['permission'] or 'none'}.")
    say(f"Outputs: {', '.join(described['outputs'] or ['as its settings say'])}.")
    if described["result"]:
        say(f"Result: {', '.join(described['result'].get('properties', ()))}.")
    say("\nSettings")
    return print_rows(catalog.fields(described["settings"]), as_json=False)


def schema(as_json: AsJson = False) -> None:
    """Print the flow file's JSON Schema."""
    print_utf8(values.pretty(catalog.file_schema()))
