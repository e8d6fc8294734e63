import automations
from tests.depot.models import Book, Cell, Code, Crate, Folder, Item, Rate, Sample, Slot


def _shown(user, rows):
    return rows.filter(hidden=False)


automations.expose(Item, fields=["id", "name", "stock", "label", "tags"], visible=_shown)
automations.expose(Book, fields=["id", "name", "pages"], visible=_shown)
automations.expose(
    Sample,
    fields=[field.name for field in Sample._meta.fields],
    visible=lambda user, rows: rows.filter(price__lt=1000),
)
automations.expose(Crate, fields=["id", "name", "stock"], writable=["name", "stock"])
automations.expose(Folder, fields=["name"], visible=lambda user, rows: rows.filter(parent__private=False))
automations.expose(Cell, fields=["x", "y"])
for _model in (Rate, Slot, Code):
    automations.expose(_model, fields=["id"])
