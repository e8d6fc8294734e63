"""Flow files and run records, briefly."""

from devtools.building import flow, node

__all__ = ["flow", "node", "order", "statuses", "step"]


def statuses(run, name):
    return [step["status"] for step in run["steps"] if step["node"] == name]


def order(run):
    return [step["node"] for step in run["steps"] if step["status"] == "succeeded"]


def step(run, name):
    return [each for each in run["steps"] if each["node"] == name][-1]
