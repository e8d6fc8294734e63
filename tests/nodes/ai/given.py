import json
from pathlib import Path

import pytest

from automations.conf import config
from automations.graph.compiler import validate
from automations.models import Run
from tests.building import flow, node
from tests.nodes.providers import SHAPES

ROOT = Path(__file__).parents[3]
KEY = "k3y-Of_TheModel9"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"flow": "Get weather", "description": "The weather in a city.", "input_schema": CITY}
OSLO, ROME = ("get_weather", {"city": "Oslo"}), ("get_weather", {"city": "Rome"})
LOCAL = {"provider": "openai_compatible", "model": "small", "base_url": "http://127.0.0.1:1/v1"}

every_provider = pytest.mark.parametrize("model", SHAPES, indirect=True)


def tool_runs():
    return list(Run.objects.filter(flow__name="Get weather").order_by("id").values_list("status", flat=True))


def results(request):
    return [json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool"]


def issues(kind, **settings):
    return [(issue.code, issue.message) for issue in validate(flow(node("a", kind, **settings)), config())]
