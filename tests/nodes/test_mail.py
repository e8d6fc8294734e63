import pytest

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


@pytest.mark.parametrize("to", ["a@example.com, b@example.com", "a@example.com\nBcc: b@example.com", "nobody", ""])
def test_an_address_is_one_address(error, mailbox, to):
    assert "not one email address" in error("email.send", **MAIL | {"to": to})
    assert not mailbox.messages


@pytest.mark.parametrize(("refusal", "attempts"), [("451 Later", ["failed", "succeeded"]), ("550 No", ["failed"])])
def test_only_a_passing_refusal_is_retried(flows, mailbox, refusal, attempts):
    mailbox.refusals.append(refusal)
    assert statuses(flows.run(flow(node("mail", "email.send", **MAIL))), "mail") == attempts


def test_one_refused_recipient_stops_the_whole_mail(error, mailbox):
    mailbox.refusals.append("550 No such user")
    assert "No such user (a@example.com)" in error("email.send", **MAIL, cc="b@example.com")
    assert not mailbox.messages


def test_a_server_that_is_down(flows, mailbox, settings):
    settings.EMAIL_PORT = free_port()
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
    settings.EMAIL_USE_TLS = True
    run = flows.run(flow(node("mail", "email.send", **MAIL)))
    assert (statuses(run, "mail"), "STARTTLS" in run["error"]) == (["failed"], True)
