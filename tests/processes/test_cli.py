import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from devtools.processes import wait_for
from tests.building import flow, node, order, statuses
from tests.processes.site import PROGRAM, ROOT


def test_first_commands_may_race_and_run_stays_through_retries_and_delays(site, endpoint):
    shutil.rmtree(site.folder / "data")
    endpoint.reply("/", 503, times=2)
    nodes = node("call", "http.request", url=endpoint.url), node("nap", "core.delay", seconds=0.2)
    file = site.file(flow(*nodes, node("out", v="{{ trigger }}"), retry={"delay_seconds": 0.1}))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda n: site.ask("run", file, "--input", str(n)), range(3)))
    assert [run["output"] for run in runs] == [{"v": 0}, {"v": 1}, {"v": 2}]
    assert sum(len(statuses(run, "call")) for run in runs) == 5
    assert site.ask("flow", "list") == []


def test_import_publish_export_and_run_by_name(site):
    document = flow(node("in", "trigger.http", path="a"), node("out", v="{{ $json }}"))
    draft = site.ask("import", site.file(document))
    assert (draft["version"], site.ask("run", "Test", exit_code=3)["code"]) == (None, "invalid")
    first, again = (site.ask("import", site.file(document), "--publish") for _ in range(2))
    assert (first["id"], first["version"], again["version"]) == (draft["id"], 1, 1)
    assert first["webhook"]["secret"]
    assert again["webhook"] == {"url": f"{site.url}/webhook/a", "secret": None}

    assert site.ask("run", site.file(flow(node("other"))))["version"] is None
    assert site.ask("export", first["id"]) == document
    (site.folder / "input").write_bytes(b'\xef\xbb\xbf{"body": 1}\r\n')
    assert site.ask("run", "Test", "--input", f"@{site.folder}/input")["output"] == {"v": 1}


def test_exit_codes_and_what_people_read(site):
    failed = site.command("run", site.file(flow(node("[red]a", "core.fail", message="no \x1b[31mstock"))))
    assert (failed.returncode, failed.stdout.split()[:5]) == (1, ["Node", "Status", "Time", "Result", "start"])
    assert "[red]a: no \\x1b[31mstock" in failed.stdout
    assert site.ask("run", "missing.json", exit_code=2)["code"] == "not-found"
    invalid = site.file(flow(node("a", "core.sett")))
    for command in (["validate", invalid], ["run", invalid], ["import", invalid, "--publish"]):
        assert site.ask(*command, exit_code=3)["issues"][0]["code"] == "unknown-type"
    assert site.ask("flow", "list") == []

    manage = [sys.executable, ROOT / "manage.py"]
    subprocess.run([*manage, "shell", "-c", "User.objects.create_user('guest')"], env=site.env, check=True)
    denied = subprocess.run([*manage, "automations", "import", invalid, "--as", "guest"], env=site.env)
    assert denied.returncode == 4


def test_run_executes_no_other_run_and_leaves_its_own_when_time_is_up(site):
    queued = site.ask("run", site.file(flow(name="Queued")), "--no-wait")
    run = site.ask("run", site.file(flow(node("nap", "core.delay", seconds=600))), "--timeout", "0.3")
    assert (run["status"], site.ask("runs", "show", queued["id"])["status"]) == ("waiting", "pending")


def test_ctrl_c_hands_the_run_back_after_the_node(site, endpoint):
    file = site.file(flow(node("slow", "http.request", url=f"{endpoint.url}/held"), node("after")))
    process = site.spawn(PROGRAM, "run", file, "--json")
    wait_for(lambda: endpoint.calls, "the call")
    process.signal(signal.SIGINT)
    endpoint.release.set()
    process.popen.wait(20)
    run = json.loads(process.log.read_text())
    assert (run["status"], order(run)) == ("pending", ["start", "slow"])


def test_ctrl_c_does_not_fail_a_script(site, endpoint):
    script = node("script", "core.code", code="import time\nend = time.time() + 2\nwhile time.time() < end: pass\n1")
    warm_up, call = node("warm", "core.code", code="1"), node("call", "http.request", url=endpoint.url)
    process = site.spawn(PROGRAM, "run", site.file(flow(warm_up, call, script)), "--json")
    wait_for(lambda: endpoint.calls, "the call")
    time.sleep(0.5)  # into the script, which gives no sign of having started
    process.signal(signal.SIGINT)
    process.popen.wait(20)
    assert json.loads(process.log.read_text())["output"] == {"value": 1}


def test_a_team_works_from_the_command_line(site, endpoint):
    acme = ["--org", site.ask("org", "create", "Acme")["id"]]
    site.ask("member", "add", "robot", "--service", "--role", "builder", *acme)
    assert site.command("secret", "set", "KEY", "--host", "127.0.0.1", *acme, input="s3cret-value\r\n").returncode == 0
    call = node("call", "http.request", url=endpoint.url, auth={"type": "bearer", "secret": "KEY"})
    robot, nightly = ["--as", "robot", *acme], node("at", "trigger.schedule", daily={"at": "02:30"})
    site.ask("import", site.file(flow(nightly, call)), *robot)
    assert site.ask("flow", "publish", "Test", "7", *robot, exit_code=3)["code"] == "conflict"
    site.ask("flow", "publish", "Test", str(site.ask("flow", "diff", "Test", *robot)["revision"]), *robot)

    assert site.ask("run", "Test", *robot)["trigger"].keys() == {"scheduled_for", "fired_at"}
    assert endpoint.calls[0].headers["authorization"] == "Bearer s3cret-value"
    assert site.ask("flow", "next-times", "Test", *acme)[0].endswith("T02:30:00+00:00")
    assert site.ask("secret", "delete", "KEY", *robot, exit_code=4)["code"] == "denied"
    assert "flow.published" in site.command("audit", *acme).stdout


def test_a_folder_moves_whole_and_comes_back_the_same(site, tmp_path):
    (source := tmp_path / "source").mkdir()
    documents = [flow(name="A b", failure_flow="Zed"), flow(name="a-b"), flow(node("x", b=1, a=2**70), name="Zed")]
    for index, document in enumerate(documents):
        (source / f"{index}.json").write_text(json.dumps(document, sort_keys=not index), "utf-8-sig")
    (source / "9.json").write_text(json.dumps(flow(node("x", "no.such"), name="Broken")))
    assert site.ask("import", source, "--publish", exit_code=3)["error"].startswith("9.json: ")
    assert site.ask("flow", "list") == []
    (source / "9.json").unlink()
    site.ask("import", source, "--publish")
    names = site.ask("export", "--folder", out := tmp_path / "out", "--published")["files"]
    exported = json.loads((out / "zed.json").read_text())
    assert (len(set(names)), bool(exported.pop("key")), exported) == (3, True, documents[2])
    assert {(each["version"], each["revision"]) for each in site.ask("import", out, "--publish")} == {(1, 1)}


def test_doctor_names_what_is_not_running_and_a_lost_key(site):
    def faults():
        return [
            each["part"] for each in json.loads(site.command("doctor", "--json").stdout)["checks"] if not each["ok"]
        ]

    assert faults() == ["workers", "beat"]
    site.command("secret", "set", "KEY", input="value")
    site.everything()
    wait_for(lambda: not faults(), "a clean bill", 60)
    site.env["SECRET_KEY"] = "another"
    assert faults() == ["keys"]


def test_a_flows_id_needs_no_organization_and_lists_tell_namesakes_apart(site):
    acme, file = site.ask("org", "create", "Acme")["id"], site.file(flow(node("ask", "core.human_in_loop")))
    site.ask("import", file)
    flow_id = site.ask("import", file, "--publish", "--org", acme)["id"]
    site.ask("run", flow_id)
    assert "in Default" in site.ask("approvals", "approve", "--flow", "Test", exit_code=2)["error"]
    assert site.ask("approvals", "approve", "--flow", flow_id)["count"] == 1
    assert site.ask("runs", "cancel", "--flow", flow_id)["count"] == 1
    rows = site.command("flow", "list").stdout.splitlines()[1:]
    assert sorted(row.split()[-2:] for row in rows) == [["admin", "Acme"], ["admin", "Default"]]


def test_doubtful_arguments_are_refused_with_their_cause(site):
    site.ask("member", "add", "robot", "--service")
    site.ask("member", "remove", "robot", "--role", "", exit_code=2)  # a script's unset variable
    assert "robot" in [each["user"] for each in site.ask("member", "list")]
    assert "--limit" in site.ask("audit", "--limit", "9" * 20, exit_code=2)["error"]
    assert "either" in site.ask("runs", "retry", "--newest", "--restart", "--status", "failed", exit_code=2)["error"]
    site.shell("User.objects.filter(username='robot').update(is_active=False)")
    site.ask("token", "create", "--as", "robot", exit_code=4)
