"""Random ORM writes give the same tables with a listener as without, and just the events that the tables show."""

import random

import pytest
from django.db import transaction
from django.db.models import Count, F, Min, Subquery, Value

from automations.triggers import relay
from tests.depot.models import Book, Item, Tag
from tests.harness import hear, payloads
from tests.triggers.hearing import listen, outbox

IDS, TAGS = range(1, 9), range(1, 5)
FIELDS = {Item: ["id", "name", "stock", "label", "tags"], Book: ["id", "name", "pages"]}


def write(rng):
    """One write, of any kind."""
    pk, number, name, hidden = rng.choice(IDS), rng.randrange(3), rng.choice("abc"), rng.random() < 0.25
    ids = rng.sample(IDS, 3)
    some, item = Item.objects.filter(pk__in=ids), Item.objects.filter(pk=pk).first()
    tags = list(Tag.objects.filter(pk__in=rng.sample(TAGS, 2)).order_by("pk"))
    least = Item.objects.annotate(all=Value(1)).values("all").annotate(least=Min("stock")).values("least")
    fresh = [Item(pk=each, name=name, stock=number) for each in ids]

    def rolled_back():
        with transaction.atomic():
            some.delete()
            transaction.set_rollback(True)

    anywhere = [
        lambda: Item(pk=pk, name=name, stock=number, hidden=hidden, label=next(iter(tags), None)).save(),
        lambda: Book(id=pk, item_ptr_id=pk, name=name, pages=number, hidden=hidden).save(),
        lambda: Book(id=pk, item_ptr_id=pk, name=name, pages=number).save(),
        lambda: Item.objects.bulk_create(fresh, ignore_conflicts=True),
        lambda: Item.objects.bulk_create(fresh, update_conflicts=True, unique_fields=["id"], update_fields=["name"]),
        lambda: Item.objects.bulk_update(fresh, ["name", "stock"], batch_size=2),
        lambda: some.update(stock=F("stock") + Subquery(least) + 1),
        lambda: some.update(hidden=hidden, name=name),
        lambda: some.update(secret=name),
        lambda: Book.objects.filter(pk__in=ids).update(pages=F("pages") + number),
        lambda: Book.objects.filter(pk__in=ids).update(name=name),
        lambda: Book.objects.filter(pk=pk).delete(),
        lambda: [book.delete(keep_parents=True) for book in Book.objects.filter(pk=pk)],
        lambda: some.annotate(count=Count("tags")).filter(count__gt=1).delete(),
        lambda: Tag.objects.bulk_create([Tag(pk=each) for each in TAGS], ignore_conflicts=True),
        lambda: Tag.objects.filter(pk=number + 1).delete(),
        lambda: [tag.item_set.set(some) for tag in tags[:1]],
        rolled_back,
    ]
    on_item = [lambda: item.tags.add(*tags), lambda: item.tags.set(tags), lambda: item.tags.remove(*tags)]
    rng.choice(anywhere + on_item if item else anywhere)()


def tables():
    return [list(model.objects.order_by("pk").values()) for model in (Item, Book, Tag)], sorted(
        Item.tags.through.objects.values_list("item", "tag")
    )


def records(model):
    """By id, the exposed fields and whether the owner sees the row."""
    found = {}
    for row in model.objects.prefetch_related("tags"):
        cells = vars(row) | {"label": row.label_id, "tags": sorted(tag.pk for tag in row.tags.all())}
        found[row.pk] = {name: cells[name] for name in FIELDS[model]}, not row.hidden
    return found


def events(before, after):
    for pk in before.keys() | after.keys():
        (old, was_seen), (new, is_seen) = before.get(pk, (None, False)), after.get(pk, (None, False))
        if was_seen and not new:
            yield pk, "deleted", old, None
        elif is_seen and new != old:
            yield pk, "updated" if old else "created", new, old if was_seen else None


@pytest.mark.parametrize("seed", range(6))
def test_random_writes(flows, monkeypatch, seed):
    with transaction.atomic():
        rng, without = random.Random(seed), []
        for _ in range(120):
            write(rng)
            without.append(tables())
        transaction.set_rollback(True)

    monkeypatch.setattr(relay, "BATCH", [1, 3, 1_000][seed % 3])
    rng, timing, expected = random.Random(seed), random.Random(-seed), {Item: [], Book: []}
    for model in expected:
        listen(flows, model._meta.label, model.__name__)
    for step in without:
        before = {model: records(model) for model in expected}
        write(rng)
        assert tables() == step
        for model, found in expected.items():
            found += events(before[model], records(model))
        if timing.random() < 0.1:
            timing.choice([relay.relay, hear])()

    for model, found in expected.items():
        heard = [(each["id"], each["operation"], each["record"], each["previous"]) for each in payloads(model.__name__)]
        assert len(found) > 10
        assert sorted(heard, key=lambda each: each[0]) == sorted(found, key=lambda each: each[0])
    assert not outbox()
