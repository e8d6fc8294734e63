import ast
from pathlib import Path

import pytest
from django.core.management import call_command

import automations
from automations.models import Organization, Role
from automations_site import modules


def names_used(source):
    """What a file takes from the package, in any of the ways in which it could."""
    for each in ast.walk(ast.parse(source)):
        match each:
            case ast.Import(names=names):
                yield from (alias.name for alias in names if alias.name.startswith("automations."))
            case ast.ImportFrom(module=str(module), names=names) if module.partition(".")[0] == "automations":
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Attribute(value=ast.Name(id="automations"), attr=name):
                yield f"automations.{name}"


def test_the_modules_use_only_public_names():
    used = {name for path in Path(modules.__file__).parent.rglob("*.py") for name in names_used(path.read_text())}
    assert "automations.node" in used
    assert used - {f"automations.{name}" for name in dir(automations)} == set()


def test_an_app_that_is_installed_later_joins_the_ready_made_roles_once(transactional_db):
    viewer = Role.objects.get(organization=Organization.objects.create(name="Acme"), name="viewer")
    its_own = viewer.permissions.filter(codename="view_flag")
    viewer.permissions.remove(its_own.get())
    call_command("migrate", verbosity=0)
    assert not its_own.exists()
    call_command("migrate", "flags", "zero", verbosity=0)
    call_command("migrate", verbosity=0)
    assert its_own.exists()


def test_a_misspelt_role_is_named():
    with pytest.raises(ValueError, match="viewers is not one of the ready-made roles"):
        automations.extend_roles(viewers=[])
