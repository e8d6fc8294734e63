"""A small web site with a sign-in and a list, and the actions that work it."""

import json
import time
from html import escape
from urllib.parse import parse_qsl, urlsplit

from tests.endpoint import Endpoint

PASSWORD, SESSION = "correct-horse-7", "a81f3c5e9d2b4f60"
AWKWARD = """Mug "tall"] 'x' \\ <b>"""
PRODUCTS = ["Kettle", "Teapot", AWKWARD]

SIGN_IN = """<form method="post"><label>Name <input name="name" value="guest"></label>
<label>Password <input name="password" type="password"></label><button>Sign in</button></form>"""
LIST = """<title>Products</title><h1>Products</h1>
<form><input name="q" placeholder="Search"></form>
<select onchange="chosen.textContent = this.value"><option value="s">Small<option value="l">Large</select>
<p id="chosen"></p><p id="spinner">Loading</p><ul hidden>{rows}</ul>{next}
<button class="x9" style="margin-top: 2000px" onclick="event.isTrusted && fetch('/bought', {{method: 'POST'}})
  .then(() => this.outerHTML = '<p id=thanks>Thank you</p>')">Buy now</button>
<script>setTimeout(() => {{ spinner.remove(); document.querySelector("ul").hidden = false }}, 50)</script>"""


class Shop(Endpoint):
    def __init__(self, tls=None):
        super().__init__(tls)
        self.replies |= {"/sign-in": self.sign_in, "/products": self.products}

    def page(self, path, html):
        self.replies[path] = lambda handler: send(handler, html)
        return self.url + path

    def sign_in(self, handler):
        form = dict(parse_qsl(next(call.body for call in reversed(self.calls) if call.path == "/sign-in").decode()))
        if form == {"name": "ada", "password": PASSWORD}:
            return send(handler, "", 303, {"Location": "/products", "Set-Cookie": f"session={SESSION}; HttpOnly"})
        return send(handler, SIGN_IN)

    def products(self, handler):
        if SESSION not in handler.headers.get("cookie", ""):
            return send(handler, "", 302, {"Location": "/sign-in"})
        query = dict(parse_qsl(urlsplit(handler.path).query))
        if "start" in query:
            time.sleep(0.4)  # slower than the old page settles, which must not be read twice
        found, start = [name for name in PRODUCTS if query.get("q", "") in name], int(query.get("start", 0))
        rows = "".join(
            f'<li title="{escape(name)}"><a href="/p/{PRODUCTS.index(name)}">{escape(name)}</a></li>'
            for name in found[start : start + 2]
        )
        more = f'<a rel="next" target="_blank" href="?start={start + 2}">Next</a>' * (len(found) > start + 2)
        return send(handler, LIST.format(rows=rows, next=more))

    def state(self):
        return json.dumps({"cookies": [{"name": "session", "value": SESSION, "domain": "127.0.0.1"}], "origins": []})

    def model(self, wanted):
        """The settings of a stand-in for a model, which picks the element whose description holds `wanted`."""

        def complete(handler):
            call = next(call for call in reversed(self.calls) if call.path == handler.path)
            elements = json.loads(json.loads(call.body)["messages"][-1]["content"])
            option = next((number for number, text in elements.items() if wanted in text), "none")
            message = {"role": "assistant", "content": json.dumps({"option": option, "confidence": 90})}
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            answer = {"id": "1", "object": "chat.completion", "created": 1, "model": "small", "choices": choices}
            send(handler, json.dumps(answer), headers={"Content-Type": "application/json"})

        self.replies["/v1/chat/completions"] = complete
        return {"provider": "openai_compatible", "model": "small", "base_url": f"{self.url}/v1"}


def send(handler, text, status=200, headers=None):
    handler.send_response(status)
    usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(text.encode())}
    for name, value in (usual | (headers or {})).items():
        handler.send_header(name, value)
    handler.end_headers()
    handler.wfile.write(text.encode())


def flow_of(settings, attempts=1):
    act = {"name": "act", "type": "browser.action", "settings": settings, "retry": {"attempts": attempts}}
    nodes = [{"name": "start", "type": "trigger.manual"}, act]
    return {"name": "Shopping", "nodes": nodes, "edges": [{"from": "start", "to": "act"}]}


def go(url):
    return {"do": "go_to", "url": url}


def on(verb, *selectors, **more):
    return {"do": verb, "selectors": list(selectors), **{key.rstrip("_"): value for key, value in more.items()}}


def tour(shop, *first):
    """Settings that take every kind of step and each tier, once `first` has signed in."""
    fields = {"name": {}, "link": {"selectors": [".gone", "./a"], "attribute": "href"}}
    rows = on("extract", "li", as_="rows", many=True, append=True, fields=fields)
    steps = [
        go(f"{shop.url}/products"),
        {"do": "if", "test": {"selectors": ["[type=password]"]}, "then": list(first)},
        on("wait_for", "#spinner", gone=True),
        rows,
        {
            "do": "repeat",
            "times": 5,
            "while": {"selectors": ["[rel=next]"]},
            "steps": [on("click", "[rel=next]"), rows],
        },
        on("type", "[name=q]", locator="search", text="{{ $json.name }}", enter=True),
        on("extract", 'li[title="{{ $json.name }}"]', as_="by_css"),
        on("extract", "#gone", "//li[@title={{ $json.name }}]", as_="by_xpath"),
        on("select", "select", option="Large"),
        on("extract", "#chosen", as_="size"),
        on("click", "#buy", intent="The button that buys", wait_seconds=0),
        on("wait_for", "#thanks"),
        {"do": "screenshot", "as": "picture"},
    ]
    outputs = {name: f"{{{{ vars.{name} }}}}" for name in ("rows", "by_css", "by_xpath", "size", "picture")}
    definition = {"inputs": {"name": {}}, "steps": steps, "outputs": outputs}
    return {"definition": definition, "inputs": {"name": AWKWARD}, "picker": shop.model("Buy now")}


def check_tour(shop, step):
    assert step["status"] == "succeeded", step["error"]
    output = dict(step["output"])
    assert output.pop("picture")["type"] == "image/png"
    rows = [{"name": name, "link": f"{shop.url}/p/{index}"} for index, name in enumerate(PRODUCTS)]
    assert output == {"rows": rows, "by_css": AWKWARD, "by_xpath": AWKWARD, "size": "l"}
    assert shop.paths.count("/bought") == 1
    assert {
        'Step 6 (type): found by the locator "search"',
        "Step 8 (extract): found by selector 2, //li[@title={{ $json.name }}]",
        'Step 11 (click): found by the model, which picked button text="Buy now"',
    } <= set(step["logs"])
