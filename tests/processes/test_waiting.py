from devtools.processes import free_port, wait_for
from tests.building import flow, node
from tests.conftest import ON_SERVERS
from tests.mailbox import Mailbox

ASK = flow(node("ask", "core.human_in_loop", editable=["total"]), node("out", total="{{ $json.total }}"))


def test_an_approval_is_mailed_and_survives_a_restart_of_everything(site, request):
    site.env["EMAIL_URL"] = f"smtp://127.0.0.1:{(port := free_port())}"
    site.ask("import", site.file(ASK), "--publish")
    site.shell("User.objects.update(email='admin@example.com')")
    with Mailbox(port) as mailbox:
        processes = site.everything()
        run = site.ask("run", "Test", "--input", '{"total": 10}')
        assert (run["status"], run["waits_for"]) == ("waiting", "approval")
        wait_for(lambda: mailbox.messages, "the mail")
    [mail] = mailbox.messages
    assert (mail["To"], f"{site.url}/inbox/" in mail.get_content()) == ("admin@example.com", True)

    for process in processes:
        process.kill()
    if ON_SERVERS:
        for server in map(request.getfixturevalue, ("postgres", "redis")):
            server.stop()
            server.start()
    site.everything()
    [approval] = site.ask("approvals", "list")
    assert site.ask("approvals", "approve", approval["id"], "--edits", '{"total": 8}')["status"] == "approved"
    assert site.wait(run["id"])["output"] == {"total": 8}
    assert site.ask("approvals", "reject", approval["id"], exit_code=3)["code"] == "conflict"


def test_replay_retry_and_cancel_from_the_command_line(site):
    site.ask("import", site.file(flow(node("out", n="{{ div 6 $json }}"))), "--publish")
    site.ask("run", "Test", "--input", "2")
    failed = site.ask("run", "Test", "--input", "0", exit_code=1)["id"]
    fixed = site.file(flow(node("out", n="{{ add 6 $json }}")))
    report = site.command("replay", "Test", "--file", fixed).stdout
    assert ("n: 3 -> 8" in report, "would no longer fail" in report) == (True, True)
    assert site.ask("run", fixed, "--pin", 'out={"n": 1}')["output"] == {"n": 1}
    assert site.ask("runs", "retry", "--flow", "Test") == {"count": 1, "refused": []}
    assert site.ask("runs", "cancel", failed)["status"] == "cancelled"
