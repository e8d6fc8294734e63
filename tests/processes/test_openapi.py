import json
import os
import subprocess

from tests.building import flow, node
from tests.processes.site import PROGRAM

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error_and_no_mismatch(site):
    """Most requests name things that exist, or it would see little but 404s."""
    site.env["AUTOMATIONS_API_REQUESTS_PER_MINUTE"] = "1000000"
    site.everything()
    site.ask(
        "import",
        site.file(flow(node("in", "trigger.http", path="a"), node("ask", "core.human_in_loop", items=[{}] * 3))),
        "--publish",
    )
    waited = site.api("flows/Test/run/?wait=30", {})
    assert (waited.status, waited.json()["waits_for"]) == (200, "approval")
    board = site.api("kanban/boards/", {"name": "Work"}).json()
    model = site.api("data/models/", {"name": "lead", "fields": [{"name": "a", "type": "text"}]}).json()
    known = {
        "board": board["id"],
        "column": board["columns"][0]["id"],
        "card": site.api(f"kanban/boards/{board['id']}/cards/", {"title": "a"}).json()["id"],
        "model": model["id"],
        "field": model["fields"][0]["id"],
        "record": site.api(f"data/models/{model['id']}/records/", {"values": {"a": "b"}}).json()["id"],
        "page": site.api("wiki/pages/", {"title": "a"}).json()["id"],
        "name": site.api("flags/", {"name": "known"}).json()["name"],
        "flow": "Test",
        "run": waited.json()["id"],
        "approval": site.api("approvals/").json()["results"][0]["id"],
        "number": 1,
    }
    settings = [f"[dictionaries.{name}]\nvalues = [{json.dumps(value)}]" for name, value in known.items()]
    settings += ["[parameters]", *(f'"path.{name}" = {{ dictionary = "{name}", probability = 0.8 }}' for name in known)]
    (site.folder / "schemathesis.toml").write_text("\n".join(settings))
    command = [PROGRAM.with_name("schemathesis"), "run", f"{site.url}/api/v1/schema/", "--checks", CHECKS]
    command += ["--header", f"Authorization: Bearer {site.token}", "--seed", "1", "--phases", "fuzzing"]
    # The first would have the server call made-up addresses, and the others would end the test's own access.
    command += [f"--exclude-operation-id={name}" for name in ("subscribe", "test_flow", "revoke_token", "archive")]
    command += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "8"), "--generation-database", "none", "--no-color"]
    done = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-12_000:]
