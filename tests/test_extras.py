"""The extras, and what stands in for those that are missing."""

import tomllib
from types import SimpleNamespace

import pytest
from celery import Celery
from celery.beat import Scheduler

from automations import extras, tasks
from devtools.site import ROOT
from tests.building import flow, node, statuses


def test_every_extra_for_users_is_known():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert declared.keys() - {"full", "test", "dev", "newest", "bench"} == extras.EXTRAS.keys()


def test_a_module_of_a_missing_package_is_missing():
    assert extras.missing_extra("tracing", "This", "json.decoder") is None
    with pytest.raises(extras.MissingExtra, match=r'This needs the extra "tracing".*pip install "\.\[tracing\]"'):
        extras.require_extra("tracing", "This", "json", "no_such_package.module")


def test_a_mail_whose_text_comes_out_empty_names_the_extra(flows, mailbox, monkeypatch):
    monkeypatch.setattr(extras, "is_installed", lambda module: False)
    mail = node("mail", "email.send", to="a@example.com", subject="Hi", text="{{ $json }}", html="<p>Hello</p>")
    run = flows.run(flow(mail), "")
    assert (statuses(run, "mail"), ".[documents]" in run["error"], mailbox.messages) == (["failed"], True, [])


def test_celerys_own_beat_prunes_when_it_starts(monkeypatch):
    monkeypatch.setattr(tasks.apps, "is_installed", lambda name: False)
    app = Celery(set_as_current=False)
    beat = SimpleNamespace(app=app, scheduler=Scheduler(app, lazy=True))
    tasks._schedule_tick(beat)
    assert beat.scheduler.schedule[tasks.PRUNE_TASK].is_due().is_due
    assert not beat.scheduler.reserve(beat.scheduler.schedule[tasks.PRUNE_TASK]).is_due().is_due
