import os

from devtools.site import ROOT, Site


def test_a_sites_processes_keep_the_callers_python_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "elsewhere")
    assert Site(tmp_path, {}).env["PYTHONPATH"].split(os.pathsep) == [str(ROOT), "elsewhere"]
