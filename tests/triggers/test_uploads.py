"""A binary body and an uploaded part are files of the run."""

import base64
import hmac

import pytest
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import SimpleUploadedFile

import automations
from automations.access import secrets
from automations.models import File, Run
from automations.models.files import storage
from automations.replay.report import replay
from automations.runs import clock, control
from automations.runs.maintenance import pruner
from automations.triggers import firing
from tests.building import flow, node
from tests.harness import drain, payloads, work
from tests.shop.models import Note

PDF, PNG = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", b"\x89PNG\r\n\x1a\n\0\0"
FORM = "application/x-www-form-urlencoded"
READ = node("read", "file.read", as_base64=True)


def hook(*nodes, **settings):
    return flow(node("in", "trigger.http", path="in", **{"auth": "none"} | settings), *nodes)


@pytest.fixture
def kept(settings, tmp_path):
    """The contents in the storage, each of which must have its row."""
    own = {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": tmp_path}}
    settings.STORAGES = settings.STORAGES | {"automations": own}

    def contents():
        found = sorted(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        assert len(found) == File.objects.count()
        return found

    return contents


@pytest.fixture
def post(client, django_capture_on_commit_callbacks):
    def send(body=PDF, kind="application/pdf", **headers):
        with django_capture_on_commit_callbacks(execute=True):
            return client.generic("POST", "/webhook/in", body, CONTENT_TYPE=kind, headers=headers)

    return send


def test_parts_that_are_encoded_as_in_a_mail_are_decoded(flows, post, kept):
    flows.publish(hook(READ))
    part = b"--B\r\nContent-Disposition: form-data; name=%s\r\nContent-Transfer-Encoding: %s\r\n\r\n%s\r\n"
    text, kind = part % (b"t", b"quoted-printable", b"n=C3=A9e"), "multipart/form-data; boundary=B"
    post(text + part % (b"f; filename=a.png", b"BASE64", base64.encodebytes(PNG)) + b"--B--", kind)
    assert (payloads()[0]["body"]["t"], kept()) == ("née", [PNG])
    assert post(part % (b"f", b"base64", b"a") + b"--B--", kind).status_code == 400


def test_a_binary_body_is_a_file_however_it_is_labelled(flows, post):
    flows.publish(hook(READ))
    for body, kind, disposition, name, stored_as in (
        (PDF, "application/pdf", "", "file.pdf", "application/pdf"),
        (b"%PDF-1.4 ascii", FORM, "", "file.pdf", "application/pdf"),
        (PNG, FORM, 'attachment; filename="../a.png"', "_a.png", "image/png"),
        (PNG, "image/png; charset=utf-8", "inline; filename*=UTF-8''%C3%A9.png", "é.png", "image/png"),
        (PNG, "image/png", 'inline; filename="Ã©.png"', "é.png", "image/png"),
        (PNG, "text/plain", "", "file.txt", "text/plain"),
        (b"text", "application/octet-stream", "", "file.bin", "application/octet-stream"),
        (b"\xff\xd8", "application/x-own", "", "file", "application/x-own"),
    ):
        run_id = post(body, kind, **{"Content-Disposition": disposition}).json()["run_id"]
        work()
        run, file = flows.record(run_id), File.objects.get(run=run_id)
        assert run["trigger"]["body"] == {"file": str(file.id), "name": name, "type": stored_as, "size": len(body)}
        assert base64.b64decode(run["output"]["text"]) == body


def test_the_parts_of_a_form(flows, post):
    flows.publish(hook())
    parts = [
        b'name="f"; filename="a.txt"\r\nContent-Type: text/plain\r\n\r\none',
        b'name="f"; filename="empty.csv"\r\n\r\n',
        b'name="unchosen"; filename=""\r\nContent-Type: application/octet-stream\r\n\r\n',
        b'name="blob"\r\nContent-Type: image/png\r\n\r\n' + PNG,
        b'name="note"\r\nContent-Type: text/plain; charset=iso-8859-1\r\n\r\nM\xfcller',
    ]
    body = b"".join(b"--b\r\nContent-Disposition: form-data; " + part + b"\r\n" for part in parts) + b"--b--"
    post(body, "multipart/form-data; boundary=b")
    [form] = (each["body"] for each in payloads())
    assert (form["unchosen"], form["note"]) == (None, "Müller")
    for file, name, content in zip(
        [*form["f"], form["blob"]], ["a.txt", "empty.csv", "file.png"], [b"one", b"", PNG], strict=True
    ):
        assert (list(file), file["name"]) == (["file", "name", "type", "size"], name)
        with storage().open(File.objects.get(pk=file["file"]).path) as stored:
            assert stored.read() == content


def test_a_flow_that_reads_the_former_keys_of_an_upload_still_gets_them(flows, client):
    old = {key: f"{{{{ $json.f.{key} }}}}" for key in ("filename", "content_type", "size", "base64")}
    flows.publish(
        hook(
            node("read", "file.read", source="{{ $json.f }}"),
            node("out", **{key: text.replace("$json", "trigger.body") for key, text in old.items()}),
        )
    )
    run_id = client.post("/webhook/in", {"f": SimpleUploadedFile("a.txt", b"hi")}).json()["run_id"]
    work()
    assert flows.record(run_id)["output"] == {
        "filename": "a.txt",
        "content_type": "text/plain",
        "size": 2,
        "base64": "aGk=",
    }


def test_a_signature_covers_the_raw_bytes(flows, post, kept):
    secrets.set_secret(flows.user, flows.organization, "KEY", "signing")
    flows.publish(hook(auth="github", secret="KEY"))
    signed = {"X-Hub-Signature-256": f"sha256={hmac.new(b'signing', PDF, 'sha256').hexdigest()}"}
    assert ([post(body, **signed).status_code for body in (PDF + b" ", PDF)], kept()) == ([401, 200], [PDF])


def test_a_request_that_starts_no_run_leaves_no_file(flows, post, kept, settings):
    document = hook(when="{{ gt $json.size 1 }}", dedupe_key="{{ $json }}")
    flows.publish(document | {"settings": {"backlog_limit": 2}})
    first, again, filtered, other, full = (post(body) for body in (PDF, PDF, b"1", b"22", b"333"))
    assert first.json() == again.json() != other.json()
    assert (filtered.json()["run_id"], full.status_code) == (None, 429)
    settings.AUTOMATIONS_MAX_FILE_BYTES = 3
    assert (post().status_code, kept()) == (413, [PDF, b"22"])


def test_a_failure_to_store_the_file_or_the_run_leaves_neither(
    flows, post, kept, monkeypatch, settings, django_capture_on_commit_callbacks
):
    def fail(*_, **__):
        raise OSError("No space left on device")

    flows.publish(hook())
    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "_save", fail)
        assert post().status_code == 503
    monkeypatch.setattr(firing, "enqueue", fail)
    with pytest.raises(OSError, match="No space"):
        post()
    settings.AUTOMATIONS_STORAGE = "missing"
    answer = post()
    assert (answer.status_code, "STORAGES" in answer.text, Run.objects.count(), kept()) == (503, True, 0, [])


def test_the_pruner_spares_a_file_whose_run_is_about_to_be_stored(
    flows, post, kept, monkeypatch, django_capture_on_commit_callbacks
):
    enqueue = firing.enqueue
    monkeypatch.setattr(firing, "enqueue", lambda *given, **more: (pruner.prune(), enqueue(*given, **more))[1])
    flows.publish(hook())
    post()
    assert kept() == [PDF]
    Run.objects.all()._raw_delete("default")  # as if the process had died in between
    clock.skip(2 * 3600)
    with django_capture_on_commit_callbacks(execute=True):
        pruner.prune()
    assert kept() == []


def test_a_debounced_runs_file_stays_until_it_is_pruned(
    flows, post, kept, settings, django_capture_on_commit_callbacks
):
    settings.AUTOMATIONS_KEEP_RUNS = 0
    flows.publish(hook(READ) | {"settings": {"debounce": {"seconds": 5}}})
    first, last = (post(body).json()["run_id"] for body in (b"1", b"2"))
    drain()
    assert (flows.record(first)["status"], flows.record(last)["output"]) == ("cancelled", {"text": "Mg=="})
    assert kept() == [b"1", b"2"]
    clock.skip(8 * 24 * 3600)
    with django_capture_on_commit_callbacks(execute=True):
        pruner.prune()
    assert kept() == []


def test_a_replay_reads_the_file_and_erasing_the_run_deletes_it(flows, post, kept, django_capture_on_commit_callbacks):
    note = Note.objects.create(text="a")
    published = flows.publish(hook(READ, node("get", "record.get", model="shop.note", id=note.pk))).flow
    post()
    work()
    assert (replay(flows.user, published)["same"], kept()) == (1, [PDF])
    with django_capture_on_commit_callbacks(execute=True):
        assert automations.erase(note) == 1
    assert kept() == []


def test_the_file_moves_to_a_run_that_starts_over(flows, post, kept, settings, django_capture_on_commit_callbacks):
    settings.AUTOMATIONS_KEEP_RUNS = 0
    flows.publish(hook(node("boom", "core.fail")))
    old = post().json()["run_id"]
    work()
    flows.publish(hook(node("nap", "core.delay", seconds=101 * 86_400), READ))
    new = control.retry(flows.user, old, control.Retry(mode="restart"))
    work()
    clock.skip(100 * 86_400)
    with django_capture_on_commit_callbacks(execute=True):
        pruner.prune()
    assert (Run.objects.get().id, kept()) == (new, [PDF])
    drain()
    assert base64.b64decode(flows.record(new)["output"]["text"]) == PDF
