"""Settings, the registry and the migrations."""

import pytest
from celery import Celery
from django.core.management import call_command

import automations
from automations.checks import check_settings
from automations.graph.registry import NODE_TYPES, NoSettings
from tests.building import flow, node, order


def test_a_misspelt_or_wrong_setting_is_named(settings):
    assert check_settings() == []
    settings.AUTOMATIONS_ALOW_HOSTS = []
    assert 'Did you mean "AUTOMATIONS_ALLOW_HOSTS"' in check_settings()[0].msg
    settings.AUTOMATIONS_MAX_NODES = "many"
    assert "AUTOMATIONS_MAX_NODES" in check_settings()[0].msg


def test_checks_name_what_a_project_lacks(settings, monkeypatch):
    settings.ROOT_URLCONF, settings.MIDDLEWARE = "django.conf.urls.i18n", []
    monkeypatch.setattr("automations.checks.current_app", Celery("default", set_as_current=False))
    assert [each.id for each in check_settings()] == ["automations.W004", "automations.W007", "automations.W008"]


def test_an_installed_app_adds_nodes_that_choose_their_output(flows, on_call):
    assert NODE_TYPES["probe.add_group"].permission == "auth.add_group"
    on_call(lambda ctx, value: ctx.fire(value))
    document = flow(node("g", "probe.gate", value="{{ $json }}"), node("y"), node("n"), edges="start>g:yes>y g:no>n")
    assert order(flows.run(document, "no")) == ["start", "g", "n"]
    assert 'no output "maybe"' in flows.run(document, "maybe")["error"]


def test_a_badly_declared_node_is_refused_at_start():
    def typed(ctx, settings: NoSettings):
        pass

    with pytest.raises(TypeError, match="pydantic model"):
        automations.node("bad.untyped")(lambda ctx, settings: None)
    with pytest.raises(ValueError, match="effect is one of"):
        automations.node("bad.effect", effect="db")
    with pytest.raises(ValueError, match="already registered"):
        automations.node("core.set")(typed)


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "automations", check=True)
    assert "No changes" in capsys.readouterr().out


def test_the_public_names_are_listed_and_the_submodules_names_answer_at_the_top_too():
    assert {"emit", "expose", "routes"} <= set(dir(automations))
    assert all(getattr(automations, name) for name in dir(automations))
    for name in ("permissions", "routes", "screens", "sources", "toolkit"):
        module = getattr(automations, name)
        assert all(getattr(automations, each) is getattr(module, each) for each in module.__all__)
