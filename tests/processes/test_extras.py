"""The product as it is installed without its extras."""

from automations.graph.registry import EXTRAS
from tests.building import flow, node
from tests.processes.site import ROOT, Site

ABSENT = [*EXTRAS["ai"], *EXTRAS["browser"], "google.genai"]


def test_it_runs_lists_their_nodes_and_names_what_to_install(tmp_path):
    # Python takes a module that is None for one that is not installed.
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({ABSENT}))")
    with Site(tmp_path, {"PYTHONPATH": f"{tmp_path}:{ROOT}"}) as site:
        site.serve("up")
        assert "agent.ask" in site.command("nodes", "list").stdout

        model = {"provider": "openai", "model": "small", "api_key": "KEY"}
        ask = node("ask", "agent.ask", **model, prompt="Hello?", schema={"type": "object"})
        document = flow(ask, node("read", "browser.read", url="https://example.com"))
        said = site.command("validate", site.file(document), "--json").stdout
        assert all(f".[{extra}]" in said for extra in EXTRAS), said

        started = site.api("files/import/", {"file": flow(node("a", n=1)), "publish": True}).json()
        site.wait(site.api(f"flows/{started['id']}/run/", {}).json()["run_id"])
