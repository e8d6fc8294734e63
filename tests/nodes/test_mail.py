import socket

import django
import pytest
import urllib3
from django.core.mail.backends.base import BaseEmailBackend

from automations.access import mail as notices
from automations.models import Notification
from automations.runs import clock
from devtools.processes import free_port
from tests.building import flow, node, statuses

MAIL = {"to": "a@example.com", "subject": "Hi", "text": "Hello"}


def test_values_stay_text_in_the_body_and_the_headers(flows, mailbox):
    mail = node(
        "mail",
        "email.send",
        to=["Zoë <a@example.com>"],
        bcc="b@example.com",
        subject="{{ trigger.text }}",
        html="<p>{{ trigger.text }}</p>{{ trigger.rule | raw }}",
        attachments="{{ $json }}",
    )
    sheet = node("sheet", "csv.write", items=[{"a": "é"}])
    flows.output(flow(sheet, mail), {"text": "<b>\r\nBcc: c@example.com", "rule": "<hr>"})
    [message], [recipients] = mailbox.messages, mailbox.recipients
    assert (recipients, message["Bcc"]) == (["a@example.com", "b@example.com"], None)
    assert (message["To"], message["Subject"]) == ("Zoë <a@example.com>", "<b> Bcc: c@example.com")
    assert message.get_body(["html"]).get_content().split() == ["<p>&lt;b&gt;", "Bcc:", "c@example.com</p><hr>"]
    assert message.get_body(["plain"]).get_content().strip() == "<b> Bcc: c@example.com"
    [attached] = message.iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == ("data.csv", "\ufeffa\r\né\r\n".encode())


def test_an_address_is_one_address(error, mailbox):
    several = [f"a@example.com{between}b@example.com" for between in (", ", "; ", " ", "\n", "\nBcc: ")]
    named = ["a@example.com, B <b@example.com>", "A <a@example.com> B <b@example.com>", "A <a@example.com,b@b.test>"]
    for to in (*several, *named, "john .doe@example.com", "a(b)@example.com", "nobody", ""):
        assert "not one email address" in error("email.send", **MAIL | {"to": to})
    assert "only ASCII may stand before the @" in error("email.send", **MAIL | {"to": "zoë@example.com"})
    assert not mailbox.messages


def test_a_name_stays_whole(output, mailbox):
    names = ["Müller, Hans", "Doe, Jo", "Acme: Sales", "Acme [EU]; x", 'Bob "B" O\'Neil', "山田 太郎", "a@example.com"]
    to = [
        *(f"{name} <a@example.com>" for name in names),
        '"Doe, \\"Jo\\" @ home" <a@example.com>',
        "a@example.com (Al)",
    ]
    output("email.send", **MAIL | {"to": to})
    assert [each.display_name for each in mailbox.messages[0]["To"].addresses] == [*names, 'Doe, "Jo" @ home', "Al"]
    assert set(mailbox.recipients[0]) == {"a@example.com"}


def test_a_sender_whose_domain_has_accents(output, mailbox, settings):
    settings.DEFAULT_FROM_EMAIL = "Zoë <z@straße.example>"
    sent, message = output("email.send", **MAIL), mailbox.messages[0]
    assert (message["From"], message["Message-ID"].strip()) == ("Zoë <z@xn--strae-oqa.example>", sent["message_id"])
    assert sent["message_id"].isascii()


def test_line_ends_dots_and_long_lines_arrive(output, mailbox):
    output("email.send", **MAIL | {"text": f"a\rb\n.\r\n..c\n{'é' * 2000}"})
    assert mailbox.messages[0].get_content().splitlines() == ["a", "b", ".", "..c", "é" * 2000]


def test_a_files_reference_is_not_mailed_in_place_of_the_file(flows, mailbox):
    def run(**settings):
        made = node("made", "file.create", name="bill.txt", text="7")
        return flows.run(flow(made, node("mail", "email.send", **MAIL | settings)))["error"]

    for setting in ("subject", "text", "html"):
        assert '"bill.txt". Put the file in attachments' in run(**{setting: "Here: {{ $json }}"})
    assert not mailbox.messages
    assert (run(text="{{ $json.name }}"), run(text="{{ $json }}", attachments="{{ $json }}")) == (None, None)


@pytest.mark.parametrize(("refusal", "attempts"), [("451 Later", ["failed", "succeeded"]), ("550 No", ["failed"])])
def test_only_a_passing_refusal_is_retried(flows, mailbox, refusal, attempts):
    mailbox.refusals.append(refusal)
    assert statuses(flows.run(flow(node("mail", "email.send", **MAIL))), "mail") == attempts


def test_one_refused_recipient_stops_the_whole_mail(error, mailbox):
    mailbox.refusals.append("550 No such user")
    assert "No such user (a@example.com)" in error("email.send", **MAIL, cc="b@example.com")
    assert not mailbox.messages


def test_a_server_that_is_down(flows, mailbox, settings):
    mailbox.use(settings, EMAIL_PORT=free_port())
    run = flows.run(flow(node("mail", "email.send", **MAIL)))
    assert (statuses(run, "mail"), "Cannot reach the mail server" in run["error"]) == (["failed"] * 3, True)


def test_the_text_that_is_made_from_html_keeps_lines_and_links(output, mailbox):
    output("email.send", **MAIL | {"text": ""}, html='<p>Hi,</p><p>pay <a href="https://a.test/?a&amp;b">here</a>.</p>')
    text = mailbox.messages[0].get_body(["plain"]).get_content()
    assert text.splitlines() == ["Hi,", "pay here ( https://a.test/?a&b )."]


def test_optional_settings_may_be_null_and_a_domain_may_have_accents(output, mailbox):
    output("email.send", **MAIL | {"to": "a@straße.example"}, cc="{{ $json.cc }}", bcc="", attachments="{{ $json.a }}")
    assert mailbox.recipients == [["a@xn--strae-oqa.example"]]


def test_settings_that_do_not_fit_the_server_are_not_retried(flows, mailbox, settings):
    mailbox.use(settings, EMAIL_USE_TLS=True)
    run = flows.run(flow(node("mail", "email.send", **MAIL)))
    assert (statuses(run, "mail"), "STARTTLS" in run["error"]) == (["failed"], True)


@pytest.mark.parametrize(
    ("ending", "copies", "code", "words"),
    [
        (0.8, 1, None, ""),  # later than EMAIL_TIMEOUT, for which a confirmation is given more time
        (4, 1, "outcome-unknown", "did not confirm the mail in time. The call may have gone through."),
        (None, 1, "outcome-unknown", "did not confirm the mail"),
        ("451 Later", 2, None, ""),
        ("554 Spam", 1, "failed", "answered 554: Spam"),
    ],
)
def test_what_follows_the_end_of_a_mail(flows, mailbox, settings, ending, copies, code, words):
    mailbox.use(settings, EMAIL_TIMEOUT=0.5)
    settings.AUTOMATIONS_HTTP_SECONDS = 1.5
    mailbox.endings.append(ending)
    run = flows.run(flow(node("mail", "email.send", **MAIL)))
    assert (len(mailbox.messages), run["error_code"]) == (copies, code)
    assert (words in str(run["error"]), "Cannot reach" in str(run["error"])) == (True, False)


def test_with_its_own_retry_a_mail_goes_again_under_the_same_id(flows, mailbox):
    mailbox.endings.append(None)
    flows.output(flow(node("mail", "email.send", **MAIL, retry={"attempts": 2})))
    first, second = mailbox.messages
    assert first["Message-ID"] == second["Message-ID"]


class ApiBackend(BaseEmailBackend):
    url = ""

    def send_messages(self, messages):
        return urllib3.request("POST", self.url, retries=False).json()["sent"]


def test_a_backend_that_calls_an_api(flows, endpoint, mailbox, settings, monkeypatch):
    mailbox.use(settings, EMAIL_BACKEND=f"{__name__}.ApiBackend")
    document = flow(node("mail", "email.send", **MAIL))
    monkeypatch.setattr(ApiBackend, "url", endpoint.url)
    endpoint.reply("/", 504, b"<html>")
    assert (flows.run(document)["error_code"], len(endpoint.calls)) == ("outcome-unknown", 1)
    monkeypatch.setattr(ApiBackend, "url", f"http://127.0.0.1:{free_port()}")
    run = flows.run(document)
    assert (run["error_code"], statuses(run, "mail")) == ("failed", ["failed"] * 3)


@pytest.mark.parametrize(("ending", "goes_again"), [(None, False), ("451 Later", True)])
def test_a_notification_is_not_mailed_again_if_the_server_may_have_it(flows, mailbox, settings, ending, goes_again):
    settings.AUTOMATIONS_SEND_EMAIL, settings.AUTOMATIONS_BASE_URL = True, "https://flows.test"
    flows.user.email = "owner@example.com"
    flows.user.save()
    mailbox.endings.append(ending)
    flows.run(flow(node("ask", "core.human_in_loop")))
    notices.send_next(clock.now())
    assert (len(mailbox.messages), bool(Notification.objects.get().mail_at)) == (1, goes_again)


def test_a_silent_server_is_given_up_on_though_the_project_sets_no_timeout(flows, mailbox, settings):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mailbox.use(settings, EMAIL_PORT=silent.getsockname()[1], EMAIL_TIMEOUT=None)
        settings.AUTOMATIONS_HTTP_SECONDS = 0.1
        run = flows.run(flow(node("mail", "email.send", **MAIL)))
    assert (statuses(run, "mail"), "timed out" in run["error"]) == (["failed"] * 3, True)


def test_a_backend_that_delivers_nothing_says_so(engine, mailbox, settings):
    mailbox.use(settings, EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend")
    assert 'The mail backend is "dummy"' in str(engine.run_node("email.send", MAIL)["logs"])


@pytest.mark.skipif(django.VERSION < (6, 1), reason="MAILERS came with Django 6.1.")
def test_mailers_without_a_default_are_not_retried(flows, settings):
    settings.MAILERS = {}
    run = flows.run(flow(node("mail", "email.send", **MAIL)))
    assert (statuses(run, "mail"), "'default' is not configured" in run["error"]) == (["failed"], True)
