import pytest

from automations.access import secrets
from automations.models import File
from automations.models.files import storage
from automations.runs import clock
from automations.runs.maintenance import pruner
from tests.building import flow, node

NEW = node("new", "file.create", name="../a<b>.html", text="<b>é")


def test_only_who_sees_a_runs_data_gets_its_file(acme, api):
    made = acme.flows.output(flow(NEW))
    assert made == {"file": made["file"], "name": "_a_b_.html", "type": "text/html", "size": 5}
    answers = [api(user, f"files/{made['file']}/") for user in (acme.owner, acme.teammate, acme.outsider)]
    assert [each.status_code for each in answers] == [200, 404, 404]
    assert (b"".join(answers[0]), answers[0]["Content-Type"]) == ("<b>é".encode(), "application/octet-stream")

    read = flow(node("read", "file.read"), name="Read")
    assert acme.flows.output(read, made) == {"text": "<b>é"}
    assert "There is no file" in acme.far_flows.run(read, made)["error"]


def test_a_file_is_fetched_and_sent_on_without_the_secret_in_it(acme, endpoint):
    secrets.set_secret(acme.outsider, acme.other, "KEY", "s3cret-value", hosts=["127.0.0.1"])
    endpoint.reply("/get", body=b"\xff\x00s3cret-value", Content_Type="image/png")
    get = node("get", "http.request", url=f"{endpoint.url}/get?key={{{{ secrets.KEY }}}}", save_as="a.png")
    acme.far_flows.output(
        flow(get, node("put", "http.request", url=endpoint.url, method="PUT", file="{{ $json.body }}"))
    )
    sent = endpoint.calls[1]
    assert (sent.body[:2], b"s3cret" in sent.body, sent.headers["content-type"]) == (b"\xff\x00", False, "image/png")


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_RUN_FILE_BYTES"])
def test_size_limits(acme, settings, limit):
    setattr(settings, f"AUTOMATIONS_{limit}", 7)
    assert limit in acme.flows.run(flow(NEW, node("more", "file.create", name="b", text="x" * 8)))["error"]
    assert File.objects.count() == 1


def test_files_are_pruned_with_their_run(acme, settings, django_capture_on_commit_callbacks):
    settings.AUTOMATIONS_KEEP_RUNS = 0
    acme.flows.output(flow(NEW))
    path = File.objects.get().path
    assert storage().exists(path)
    clock.skip(8 * 24 * 3600)
    with django_capture_on_commit_callbacks(execute=True):
        pruner.prune()
    assert (File.objects.exists(), storage().exists(path)) == (False, False)


@pytest.mark.usefixtures("unchecked")
def test_mail_takes_its_own_permission(acme):
    run = acme.flows.run(flow(node("mail", "email.send", to="a@example.com", subject="s", text="t")))
    assert "automations.send_email" in run["error"]
