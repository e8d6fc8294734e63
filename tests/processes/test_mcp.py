"""With the SDK's own client."""

import asyncio
import json

import httpx2
import urllib3
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from devtools.processes import free_port, is_listening, wait_for
from tests.building import flow, node
from tests.processes.site import PROGRAM

ASK = flow(node("ask", "core.human_in_loop", editable=["n"]), node("half", n="{{ div 6 $json.n }}"))


async def use(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    text = result.content[0].text
    assert result.is_error == fails, text
    return json.loads(text)


def test_an_agent_builds_runs_and_mends_a_flow_over_stdio(site):
    site.everything()
    env = site.env | {"AUTOMATIONS_TOKEN": site.ask("token", "create")["token"]}

    async def act():
        async with Client(
            StdioServerParameters(command=str(PROGRAM), args=["mcp", "--allow-mutations"], env=env)
        ) as client:
            assert list(await use(client, "list_node_types", search="approve")) == ["core.human_in_loop"]
            assert (await use(client, "describe_node_type", name="core.condition"))["outputs"] == ["true", "false"]
            wrong = await use(client, "validate_flow", file=flow(node("a", "core.dealy")))
            assert 'Did you mean "core.delay"' in wrong["issues"][0]["message"]
            assert (await use(client, "save_flow", file=ASK))["revision"] == 1
            assert "get_flow" in (await use(client, "save_flow", fails=True, file=ASK))["next"]
            await use(client, "publish_flow", flow="Test", revision=1)

            run = await use(client, "run_flow", flow="Test", input={"n": 2, "long": "x" * 100_000})
            assert (run["waits_for"], len(json.dumps(run)) < 4_000) == ("approval", True)
            [approval] = await use(client, "list_approvals")
            await use(client, "approve", approval=approval["id"], edits={"n": 0})
            site.wait(run["id"], "failed")
            assert (await use(client, "get_run", run=run["id"], node="half"))["steps"][0]["status"] == "failed"

            mended = flow(ASK["nodes"][1], node("half", n="{{ $json.n }}"))
            assert (await use(client, "replay_flow", flow="Test", file=mended))["kinds"] == {"fixed": 1}
            await use(
                client, "save_flow", file=mended, revision=(await use(client, "get_flow", flow="Test"))["revision"]
            )
            await use(client, "publish_flow", flow="Test", revision=2)
            await use(client, "retry_run", run=run["id"], mode="newest")
            assert site.wait(run["id"])["output"] == {"n": 0}
            other = await use(client, "run_flow", flow="Test", draft=True)
            assert (await use(client, "cancel_run", run=other["id"]))["status"] == "cancelled"
            assert len(await use(client, "list_runs", flow="Test")) == 2

    asyncio.run(act())


def test_an_agent_marks_a_call_as_done(site, endpoint):
    endpoint.reply("/pay", 504)
    site.everything()
    pay = node("pay", "http.request", method="POST", url=f"{endpoint.url}/pay")
    site.ask("import", site.file(flow(pay)), "--publish")
    env = site.env | {"AUTOMATIONS_TOKEN": site.token}
    server = StdioServerParameters(command=str(PROGRAM), args=["mcp", "--allow-mutations"], env=env)

    async def act():
        async with Client(server) as client:
            run = await use(client, "run_flow", flow="Test")
            assert run["error_code"] == "outcome-unknown"
            await use(client, "mark_step_done", run=run["id"], output={"id": 7})
            assert (site.wait(run["id"])["output"], endpoint.paths) == ({"id": 7}, ["/pay"])
            assert (await use(client, "mark_step_done", fails=True, run=run["id"]))["code"] == "conflict"

    asyncio.run(act())


def test_wrong_arguments_change_nothing_and_an_edit_stays_in_its_organization(site):
    acme = site.ask("org", "create", "Acme")["id"]
    site.ask("import", site.file(ASK), "--publish")
    env = site.env | {"AUTOMATIONS_TOKEN": site.token}
    server = StdioServerParameters(command=str(PROGRAM), args=["mcp", "--allow-mutations"], env=env)

    async def act():
        async with Client(server) as client:
            assert "takes no drafts" in (await use(client, "run_flow", fails=True, flow="Test", drafts=True))["error"]
            assert await use(client, "run_flow", fails=True) == {"error": "flow is missing.", "code": "invalid"}
            for value in (float("nan"), json.loads("[" * 70 + "]" * 70)):  # as text, which some clients send
                await use(client, "save_flow", fails=True, file=json.dumps(flow(node("a", n=value))), revision=1)
            assert await use(client, "list_runs") == []
            assert "core.human_in_loop" in await use(client, "list_node_types", search="reject approve")

            assert {"id": acme, "name": "Acme"} in await use(client, "list_organizations")
            made = await use(client, "save_flow", file=ASK, organization=acme)
            await use(client, "save_flow", file=flow(), flow=made["id"], revision=1)
            assert [each["revision"] for each in await use(client, "list_flows", organization=acme)] == [2]
            assert [each["revision"] for each in await use(client, "list_flows")] == [1, 2]

    asyncio.run(act())


def test_over_http_each_request_has_its_own_user_and_by_default_nothing_changes(site):
    site.ask("import", site.file(ASK))
    site.ask("member", "add", "robot", "--service")
    tokens = [site.ask("token", "create", "--as", user)["token"] for user in ("admin", "robot")]
    site.env["AUTOMATIONS_BASE_URL"] = "https://flows.example.com"
    site.env["ALLOWED_HOSTS"] = "*,mcp.internal"
    # To the SDK this is no name of loopback, so that by itself it would check no header, as on 0.0.0.0.
    site.spawn(PROGRAM, "mcp", "--http", "--host", "127.1", "--port", str(port := free_port()))
    wait_for(lambda: is_listening(port), "the MCP server")
    url = f"http://127.0.0.1:{port}/mcp"

    async def flows_of(token):
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False)
        async with http, Client(streamable_http_client(url, http_client=http)) as client:
            assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
            assert "--allow-mutations" in (await use(client, "save_flow", fails=True, file=ASK))["error"]
            return [each["name"] for each in await use(client, "list_flows")]

    assert [asyncio.run(flows_of(token)) for token in tokens] == [["Test"], []]
    assert urllib3.request("POST", url, json={}, headers={"Authorization": "Bearer wrong"}).status == 401

    def ping(**headers):
        headers = {"Authorization": f"Bearer {tokens[0]}", "Accept": "application/json"} | headers
        return urllib3.request("POST", url, json={"jsonrpc": "2.0", "id": 1, "method": "ping"}, headers=headers).status

    hosts = {"flows.example.com": 200, "mcp.internal:9322": 200, "other.example.com": 421, "0.0.0.0": 421}
    assert {name: ping(Host=name) for name in hosts} == hosts
    origins = dict.fromkeys(["https://flows.example.com", "http://localhost:6274"], 200)
    origins |= dict.fromkeys(["https://other.example.com", "http://flows.example.com", "null"], 403)
    assert {origin: ping(Origin=origin) for origin in origins} == origins
    assert ping(Origin="https://other.example.com", Authorization="") == 403
    assert site.ask("mcp", exit_code=4)["code"] == "unauthenticated"
