import django
from celery import Celery
from django.conf import settings
from django.core.management import call_command
from django.db import connection


def main():
    from django.contrib.auth.models import User

    from tests.building import flow, node
    from tests.harness import Flows, drain
    from tests.probes.automations import hook
    from tests.tenants.models import Shop

    call_command("migrate", verbosity=0, skip_checks=False)
    call_command("makemigrations", check=True, verbosity=0)
    keeper = User.objects.create_user("keeper")
    Shop.objects.create(name="Corner shop", keeper=keeper)
    hook["call"] = lambda ctx, value: ctx.organization.name
    flows, document = Flows(keeper), flow(node("a", "probe.pure"))
    run = flows.run(document)
    print(run["status"], run["output"])

    run_id = flows.start(document)
    Shop.objects.update(keeper=None)
    drain()
    Shop.objects.update(keeper=keeper)
    print(flows.record(run_id)["status"])
    print("automations_organization:", "automations_organization" in connection.introspection.table_names())


settings.configure(
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "automations",
        "tests.probes",
        "tests.tenants",
    ],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    AUTOMATIONS_ORGANIZATION_MODEL="tenants.Shop",
    AUTOMATIONS_ACCESS_BACKEND="tests.tenants.access.ShopAccess",
)
django.setup()
Celery(broker="memory://").set_default()
main()
