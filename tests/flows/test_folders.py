"""Flows in git, through the command line."""

import io
import json
import shutil

import pytest
from django.core.management import call_command

import automations
from automations.flows import editing, publishing
from automations.models import AuditEntry, Flow, Run, Webhook
from tests.building import flow, node
from tests.organizations import grant


def on_sale(name, key=None, word=None):
    document = flow(node("in", "trigger.event", event="sale"), node("say", word=word or name), name=name)
    return document | {"key": key} if key else document


def write(folder, **files):
    """The folder then holds just these."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, document in files.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def live():
    return dict(Flow.objects.live().values_list("name", "id"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "flows"


@pytest.fixture
def cli(db, capsys):
    def call(*words, fails=None):
        capsys.readouterr()
        if fails:
            with pytest.raises(SystemExit):
                call_command("automations", *map(str, words), "--json")
            assert fails in json.loads(capsys.readouterr().out)["error"]
            return None
        call_command("automations", *map(str, words), "--json")
        printed = capsys.readouterr()
        call.warned = printed.err
        return json.loads(printed.out)

    return call


@pytest.fixture
def deploy(owner, cli, folder):
    def call(*options, at=folder, fails=None, **files):
        done = cli("import", write(at, **files), "--publish", *options, fails=fails)
        return done and {each["name"]: each["change"] for each in done}

    return call


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a": on_sale("Old", "k")}, {"b": on_sale("New", "k")}),
        ({"a": on_sale("Old")}, {"a": on_sale("New")}),
        ({"a": on_sale("Old")}, {"a": on_sale("New", "k")}),
        ({"a": on_sale("Old", "k")}, {"a": on_sale("New")}),
        ({"a": on_sale("Old", word="same")}, {"b": on_sale("New", word="same")}),
    ],
)
def test_a_rename_in_a_file_renames_the_flow(deploy, before, after):
    deploy(**before)
    was = live()
    assert (deploy(**after), live()) == ({"New": "renamed"}, {"New": was["Old"]})
    automations.emit("sale")
    assert (Run.objects.count(), deploy(**after)) == (1, {"New": "unchanged"})


def test_adding_or_changing_a_key_or_moving_a_file_makes_no_version(deploy):
    deploy(a=on_sale("A"), b=on_sale("B"))
    for key in ("first", "second"):
        assert deploy(b=on_sale("A", key), a=on_sale("B")) == {"A": "unchanged", "B": "unchanged"}
    assert editing.export_flow(Flow.objects.get(name="A")) == on_sale("A", "second")


def test_keyed_flows_swap_names_and_a_new_one_takes_an_old_name(deploy):
    deploy(a=on_sale("A", "a"), b=on_sale("B", "b"), c=on_sale("C", "c"))
    was = live()
    deploy(a=on_sale("B", "a"), b=on_sale("A", "b"), c=on_sale("D", "c"), before_c=on_sale("C"))
    now = live()
    assert ([now[name] for name in "BAD"], now["C"] in was.values()) == ([was[name] for name in "ABC"], False)


def test_a_file_with_another_key_and_name_is_another_flow(deploy):
    deploy(a=on_sale("A", "a"))
    assert deploy("--prune", a=on_sale("B", "b")) == {"B": "created", "A": "pruned"}


def test_copies_and_clashes(deploy, flows):
    deploy(a=on_sale("A", "k"), b=on_sale("B"))
    flows.publish(on_sale("Mine", "mine"))
    was = live()
    deploy(a=on_sale("A", "k"), copy=on_sale("Copy", "k"), fails='copy.json: a.json has the key "k" too')
    deploy(b=on_sale("B"), copy=on_sale("B"), fails='has a flow called "B" too')
    deploy(c=on_sale("Mine", "other"), fails='has the key "mine"')
    deploy(b=on_sale("Mine"), fails='b.json has been "B"')
    deploy(a=on_sale("Mine", "k"), fails="already called")
    deploy(a=on_sale("A", "no spaces"), fails="a key is letters")
    assert live() == was
    assert deploy(b=on_sale("B"), copy=on_sale("Copy", word="B")) == {"B": "unchanged", "Copy": "created"}
    copy = editing.create_flow(flows.user, on_sale("A", "k"), flows.organization, find_free_name=True)
    assert (copy.name, copy.key, live()["A"]) == ("A 2", "", was["A"])


def test_one_file_is_known_by_its_key_or_by_its_place_in_an_imported_folder(deploy, cli, folder, tmp_path):
    deploy(a=on_sale("A", "k"), b=on_sale("B"))
    was = live()
    cli("import", write(tmp_path / "else", x=on_sale("A2", "k")) / "x.json", "--publish")
    cli("import", write(folder, b=on_sale("B2")) / "b.json", "--publish")
    assert live() == {"A2": was["A"], "B2": was["B"]}
    cli("import", write(tmp_path / "else", x=on_sale("A2", "j")) / "x.json", fails='has the key "k"')


def test_a_flow_from_before_folders_were_remembered_is_known_by_its_exported_file(deploy, flows):
    old, other = (flows.publish(on_sale(name)).flow for name in ("Large orders", "Report"))
    files = {"large-orders": on_sale("Big orders"), "report": flow(name="Another report")}
    assert deploy("--prune", **files) == {"Big orders": "renamed", "Another report": "created"}
    assert (live()["Big orders"], live()["Report"]) == (old.id, other.id)


def test_prune_archives_only_this_folders_flows_and_a_file_brings_one_back(deploy, cli, flows, tmp_path):
    hook = flow(node("in", "trigger.http", path="p"), name="Hook")
    deploy(a=on_sale("A"), hook=hook)
    deploy(at=tmp_path / "crm" / "flows", c=on_sale("C"))
    flows.publish(on_sale("By hand"))
    was, secret = live(), Webhook.objects.get().digest
    run_id = automations.start("Hook", user=flows.user)
    assert (deploy(a=on_sale("A")), '"Hook" has no file' in cli.warned) == ({"A": "unchanged"}, True)
    assert deploy("--prune", a=on_sale("A")) == {"A": "unchanged", "Hook": "pruned"}
    assert (set(live()), flows.record(run_id)["flow_name"], Webhook.objects.get().path) == (
        {"A", "C", "By hand"},
        "Hook",
        None,
    )
    assert deploy("--prune", a=on_sale("A")) == {"A": "unchanged"}
    assert (deploy(a=on_sale("A"), hook=hook)["Hook"], live()) == ("restored", was)
    assert (Webhook.objects.values_list("path", "digest").get(), Flow.objects.get(name="Hook").enabled) == (
        ("p", secret),
        True,
    )
    publishing.archive(flows.user, Flow.objects.get(name="Hook"))
    assert deploy(a=on_sale("A"), hook=hook)["Hook"] == "created"


def test_prune_leaves_what_the_user_may_not_change(acme, cli, folder):
    options = ("--publish", "--prune", "--org", acme.org.pk, "--as")
    grant(acme.teammate, acme.org, "add_flow")
    cli("import", write(folder, a=on_sale("A")), *options, "owner")
    cli("import", write(folder, b=on_sale("B")), *options, "teammate")
    assert (set(live()), "may not change" in cli.warned) == ({"A", "B"}, True)
    cli("import", write(folder, c=on_sale("C")), "--prune", "--org", acme.other.pk, "--as", "outsider")
    assert set(live()) == {"A", "B", "C"}


def test_prune_refuses_to_break_a_caller_or_to_take_an_empty_folder(deploy):
    caller = flow(node("call", "core.call_flow", flow="B"), name="A")
    deploy(a=caller, b=on_sale("B"))
    deploy("--prune", a=caller, fails="archived")
    deploy("--prune", fails="has no .json file")
    assert set(live()) == {"A", "B"}


def test_a_disabled_flow_comes_back_disabled(deploy, owner):
    deploy(a=on_sale("A"), b=on_sale("B"))
    publishing.set_enabled(owner, Flow.objects.get(name="B"), False)
    deploy("--prune", a=on_sale("A"))
    assert deploy(a=on_sale("A"), b=on_sale("B"))["B"] == "restored"
    automations.emit("sale")
    assert (Flow.objects.get(name="B").enabled, Run.objects.get().flow.name) == (False, "A")


def test_a_new_checkout_goes_on_where_that_is_sure_and_else_asks(deploy, tmp_path):
    first, second, third = (tmp_path / "releases" / name / "flows" for name in "123")
    deploy(at=first, a=on_sale("A"), b=on_sale("B"), c=on_sale("C"))
    done = deploy("--prune", at=second, a=on_sale("A"), b=on_sale("B2", word="B"), c=on_sale("C", word="x"))
    assert done == {"A": "unchanged", "B2": "renamed", "C": "updated"}
    files = {"a": on_sale("A"), "b": on_sale("B3")}
    deploy("--prune", at=third, **files, fails=f"--source {second}")
    done = deploy("--prune", "--source", second, at=third, **files)
    assert done == {"A": "unchanged", "B3": "renamed", "C": "pruned"}


def test_a_file_that_moves_to_another_folder_takes_no_other_flow_along(deploy, cli, tmp_path):
    billing, crm = (tmp_path / name / "flows" for name in ("billing", "crm"))
    deploy(at=billing, a=on_sale("A"), b=on_sale("B"), moved=on_sale("Moved"))
    deploy("--prune", at=crm, moved=on_sale("Moved"), fails=f"--source {billing}")
    deploy(at=crm, moved=on_sale("Moved"), a=on_sale("Another"), fails=f"--source {billing}")
    assert (deploy(at=crm, moved=on_sale("Moved")), str(billing) in cli.warned) == ({"Moved": "unchanged"}, True)
    assert deploy("--prune", at=crm, moved=on_sale("Moved")) == {"Moved": "unchanged"}
    sources = dict(Flow.objects.live().values_list("name", "source"))
    assert sources == {"A": str(billing), "B": str(billing), "Moved": str(crm)}


def test_a_name_is_printed_in_a_locale_that_lacks_its_letters(owner, folder, monkeypatch):
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "ascii"))
    call_command("automations", "import", str(write(folder, a=on_sale("Café"))))
    assert rb'"Caf\xe9"' in stdout.buffer.getvalue()


def test_two_folders_of_one_name_are_never_taken_for_each_other(deploy, tmp_path):
    deploy(at=tmp_path / "billing" / "flows", notify=on_sale("Billing"))
    crm = {"at": tmp_path / "crm" / "flows", "notify": on_sale("CRM")}
    deploy("--prune", **crm, fails="--source")
    assert (deploy("--prune", "--source", "crm", **crm), set(live())) == ({"CRM": "created"}, {"Billing", "CRM"})


def test_a_dry_run_says_what_the_real_one_does_and_changes_nothing(deploy, cli, folder, capsys):
    deploy(a=on_sale("A"), b=on_sale("B"), c=on_sale("C"))
    files = {"a": on_sale("A2"), "b": on_sale("B", word="x"), "d": flow(node("in", "trigger.http", path="p"), name="D")}
    before = list(Flow.objects.values()), AuditEntry.objects.count()
    planned = cli("import", write(folder, **files), "--publish", "--prune", "--dry-run")
    call_command("automations", "import", str(folder), "--publish", "--prune", "--dry-run")
    assert '"A2" would be published as version 2: renamed from "A".' in capsys.readouterr().out
    deploy("--dry-run", a=flow(node("x", "no.such")), fails="a.json")
    assert ((list(Flow.objects.values()), AuditEntry.objects.count()), planned[2]["webhook"]["secret"]) == (
        before,
        None,
    )
    expected = {"A2": "renamed", "B": "updated", "D": "created", "C": "pruned"}
    assert {each["name"]: each["change"] for each in planned} == deploy("--prune", **files) == expected


def test_a_rename_on_staging_reaches_production_through_one_file(acme, cli, folder):
    staging, production = ("--as", "owner", "--org", acme.org.pk), ("--as", "outsider", "--org", acme.other.pk)
    made = acme.flows.publish(on_sale("Old")).flow
    write(folder, **{"01": on_sale("Old")})
    for name in ("Old", "New"):
        editing.save_draft(acme.owner, made, on_sale(name), made.revision)
        publishing.publish(acme.owner, made, made.revision)
        assert cli("export", "--folder", folder, *staging) == {"files": ["01.json"], "others": []}
        cli("import", folder, "--publish", *production)
    assert Flow.objects.values_list("name", "key").get(organization=acme.other) == ("New", str(made.id))
    assert [each["change"] for each in cli("import", folder, "--publish", *staging)] == ["unchanged"]
