import base64
import json
from uuid import uuid4

from automations.models import Step
from tests.building import flow, node
from tests.nodes.ai.given import OSLO, WEATHER, every_provider

PNG, PDF = b"\x89PNG\r\n\x1a\n a picture.", b"%PDF-1.7\n a document"
# How each provider's API reference spells an image and a document.
SPELLINGS = {
    "openai": ('"input_image"', '"input_file"'),
    "openai_compatible": ('"image_url"', '"file_data"'),
    "anthropic": ('"type": "image"', '"type": "document"'),
    "google": ('"inline',),
}


def encoded(content):
    return base64.b64encode(content).decode()


def file(name, content, file_name="download"):
    return node(name, "file.create", name=file_name, base64=encoded(content))


FILES = [file("png", PNG), file("pdf", PDF), file("txt", "Zoë owes 7".encode("utf-16"))]
ALL = node(
    "all", scans=[{"page": "{{ steps.png }}"}, "{{ steps.pdf }}"], note="{{ steps.txt }}", again="{{ steps.png }}"
)


def ask(model, **settings):
    return node("ask", "agent.ask", **model.settings, **settings)


def assert_has_the_files(model, request):
    sent = json.dumps(request, ensure_ascii=False)
    assert [sent.count(each) for each in (encoded(PNG), encoded(PDF), "Zoë owes 7")] == [1, 1, 1]
    for spelling in (*SPELLINGS[model.provider], "image/png", "application/pdf"):
        assert spelling in sent


@every_provider
def test_files_inside_a_prompt_and_from_a_tool(flows, model):
    model.says("Seven.")
    flows.output(flow(*FILES, ALL, ask(model, prompt="What is owed? {{ $json }}")))
    assert_has_the_files(model, model.asked[0])

    flows.publish(flow(*FILES, ALL, name="Get weather"))
    model.calls(OSLO)
    model.says("Seven.")
    flows.output(flow(ask(model, prompt="Look it up.", tools=[WEATHER])))
    assert_has_the_files(model, model.asked[2])
    stored = str(list(Step.objects.filter(node="ask").values()))
    assert ("Seven." in stored, encoded(PNG) in stored, "owes" in stored) == (True, False, False)


def test_choosing_by_files_and_one_in_the_system_prompt(flows, model):
    model.says({"option": "bill", "confidence": 90})
    flows.output(flow(*FILES, ALL, node("sort", "ai.choose", **model.settings, cases=["bill"])))
    assert_has_the_files(model, model.asked[0])
    model.says("Seven.")
    template = node("text", "text.template", template="Go by {{ item }}")
    flows.output(flow(FILES[2], template, ask(model, prompt="Well?", system="{{ $json }}")))
    assert "Zoë owes 7" in str(model.asked[1])


def test_a_file_that_cannot_be_sent_fails_before_any_call(flows, model, settings):
    question = ask(model, prompt="{{ $json }}")
    for name, content in (("a.xlsx", b"PK\x03\x04\x14\x00"), ("a.csv", "Zoë".encode("latin-1"))):
        assert (
            f'"{name}" is none of them. Read it first' in flows.run(flow(file("f", content, name), question))["error"]
        )
    gone = {"file": str(uuid4()), "name": "a.txt", "type": "text/plain", "size": 1}
    assert "There is no file" in flows.run(flow(question), gone)["error"]
    settings.AUTOMATIONS_MAX_FILE_BYTES = 30
    assert "files for the model" in flows.run(flow(*FILES, ALL, question))["error"]
    assert not model.asked

    model.says("Fine.")
    assert flows.output(flow(question), {"file": str(uuid4()), "by": "another service"})["value"] == "Fine."
