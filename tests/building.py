"""Flow files, briefly."""

from itertools import pairwise

OPTIONS = ("on_error", "retry", "disabled")


def node(name, kind="core.set", /, **settings):
    options = {key: settings.pop(key) for key in OPTIONS if key in settings}
    if kind == "core.set" and "values" not in settings:
        settings = {"values": settings}
    return {"name": name, "type": kind, "settings": settings, **options}


def flow(*nodes, edges=None, name="Test", **settings):
    """Edges read "a>b b:true>c". Without them the nodes form a chain. A manual trigger is added if none is given."""
    if not any(each["type"].startswith("trigger.") for each in nodes):
        nodes = (node("start", "trigger.manual"), *nodes)
    if edges is None:
        links = [{"from": a["name"], "to": b["name"]} for a, b in pairwise(nodes)]
    else:
        links = []
        for chain in edges.split():
            for source, target in pairwise(chain.split(">")):
                source, _, output = source.partition(":")
                links.append({"from": source, "to": target.partition(":")[0], "output": output or None})
    return {"name": name, "settings": settings, "nodes": list(nodes), "edges": links}


def statuses(run, name):
    return [step["status"] for step in run["steps"] if step["node"] == name]


def order(run):
    return [step["node"] for step in run["steps"] if step["status"] == "succeeded"]


def step(run, name):
    return [each for each in run["steps"] if each["node"] == name][-1]
