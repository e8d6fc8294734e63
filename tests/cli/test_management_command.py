"""`manage.py automations`, where nothing has prepared the database."""

import json

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from tests.building import flow


def test_a_missing_table_is_no_traceback_and_no_failed_run(admin_user, capsys):
    with transaction.atomic():
        connection.cursor().execute("ALTER TABLE automations_token RENAME TO elsewhere")
        with pytest.raises(SystemExit, match="3"):
            call_command("automations", "token", "list", "--json")
        transaction.set_rollback(True)
    assert "automations doctor" in json.loads(capsys.readouterr().out)["error"]


def test_it_offers_no_completion_that_a_shell_could_not_load(capsys):
    call_command("automations", "--", "--help")
    shown = capsys.readouterr().out
    assert ("validate" in shown, "completion" in shown) == (True, False)


def test_export_names_just_the_other_files_that_import_would_read(admin_user, tmp_path, capsys):
    (tmp_path / "OLD.JSON").write_text(json.dumps(flow()))
    (tmp_path / ".editor.json").touch()
    (tmp_path / "folder.json").mkdir()
    call_command("automations", "export", "--folder", str(tmp_path), "--json")
    assert json.loads(capsys.readouterr().out)["others"] == ["OLD.JSON"]
    call_command("automations", "import", str(tmp_path), "--json")
    assert [each["name"] for each in json.loads(capsys.readouterr().out)] == ["Test"]
