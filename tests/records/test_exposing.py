"""What `expose` refuses at start-up."""

import pytest
from django.contrib.auth import get_user_model
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

import automations
from automations.graph.registry import NODE_TYPES
from automations.records.signatures import Signature
from automations.records.sources import SOURCES
from tests.shop.models import Customer, Sale


def status(sale):
    return sale.status


def two(sale, other):
    return other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": "id"}, "one of them is text"),
        ({"fields": ["totl"]}, 'no field, relation, property or method "totl". Did you mean "total"?'),
        ({"fields": ["objects"]}, 'no field, relation, property or method "objects"'),
        ({"fields": ["customer__name"]}, "List only its first part"),
        ({"fields": ["customer_id"]}, 'write "customer"'),
        ({"fields": ["delete"]}, "delete changes data"),
        ({"fields": ["refund"]}, "need no other argument"),
        ({"fields": [two]}, "need no other argument"),
        ({"fields": [lambda sale: 1]}, "defined with def"),
        ({"fields": [status]}, 'two fields are called "status"'),
        ({"fields": ["gifts"], "writable": ["gifts"]}, "only a column can be writable"),
        ({"fields": ["total"], "writable": ["total"]}, "only a column can be writable"),
        ({"operations": ["deleted"]}, 'Did you mean "delete"?'),
        ({"operations": ["update"]}, "needs a field in `writable`"),
        ({"prefetch": ["line__product"]}, 'no relation "line" to prefetch. Did you mean "lines"?'),
        ({"actions": ["clean", "refnd"]}, 'Did you mean "refund"?'),
        ({"actions": ["total"]}, "no method 'total'"),
        ({"actions": {"clean": "pure"}}, '"database" or "external"'),
        ({"actions": ["refund"]}, "already a node type shop.sale.refund"),
    ],
)
def test_it_names_the_mistake_and_registers_nothing(options, message):
    del SOURCES["shop.sale"]
    with pytest.raises(ImproperlyConfigured, match=r"Cannot expose shop\.sale") as caught:
        automations.expose(Sale, **{"fields": ["id"], **options})
    assert message in str(caught.value)
    assert ("shop.sale" in SOURCES, "shop.sale.clean" in NODE_TYPES) == (False, False)


@pytest.mark.parametrize(
    "options",
    [
        {"fields": ["password"]},
        {"fields": ["get_session_auth_hash"]},
        {"fields": ["id"], "operations": ["delete"]},
        {"fields": ["id"], "actions": ["set_unusable_password"]},
    ],
)
def test_a_user_is_only_read_and_never_with_a_password(options):
    with pytest.raises(ImproperlyConfigured, match="never read a password"):
        automations.expose(get_user_model(), **options)


def test_a_check_reports_a_model_that_is_needed_but_not_exposed():
    def problems():
        return [each.msg for each in checks.run_checks(tags=["automations"]) if each.id == "automations.E020"]

    @automations.action(name="shop.greet")
    def greet(customer: Customer):
        return customer.name

    assert problems() == []
    del SOURCES["shop.line"], SOURCES["shop.customer"]
    assert problems() == [
        'shop.sale is exposed with "lines", but shop.line is not exposed.',
        "The action shop.greet cannot be called. It takes a shop.customer, which is not exposed.",
    ]


def test_a_librarys_method_needs_no_annotations():
    def set_status(self, new_status, user=None):
        pass

    schema = Signature(set_status, is_method=True).settings.model_json_schema()
    assert schema["required"] == list(schema["properties"]) == ["id", "new_status"]
