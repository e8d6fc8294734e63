"""Actions in the server's own Chromium."""

import json
import re
import socket
from contextlib import suppress
from pathlib import Path
from uuid import UUID

import pytest

from automations.access.secrets import set_secret
from automations.browser import chromium
from automations.runs.files import download
from automations.testing import Engine
from devtools.processes import wait_for
from tests.browser.shop import PASSWORD, SESSION, Shop, check_tour, flow_of, go, on, send, tour
from tests.conftest import need
from tests.tunnels import Tunnels


@pytest.fixture
def engine(owner, monkeypatch):
    need("chromium")
    resolve, strays = socket.getaddrinfo, []

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", "shop.test", "other.test"):
            strays.append(host)
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with Engine(owner) as made:
        yield made
    assert not strays  # Chromium has no errands of its own


@pytest.fixture
def shop():
    with Shop() as made:
        yield made


def act(engine, *steps, **settings):
    return engine.run_node("browser.action", {"definition": {"steps": steps}, **settings})


def store(engine, name, value, *hosts):
    set_secret(engine.user, engine.organization, name, value, hosts=hosts)


def content(engine, file):
    with download(engine.user, UUID(file))[1] as stored:
        return stored.read()


def test_every_kind_of_step_and_each_tier(engine, shop):
    store(engine, "PASSWORD", PASSWORD, "127.0.0.1")
    sign_in = on("type", "[name=name]", text="ada"), on("type", "[name=password]", secret="PASSWORD")
    step = engine.run_node("browser.action", tour(shop, *sign_in, on("click", "button")))
    check_tour(shop, step)
    assert content(engine, step["output"]["picture"]["file"]).startswith(b"\x89PNG")


def test_it_goes_through_the_companys_proxy(engine, shop, settings):
    with Tunnels() as tunnels:
        settings.AUTOMATIONS_PROXY = tunnels.url
        step = engine.run_node("browser.read", {"url": shop.page("/a", "Hello").replace("127.0.0.1", "shop.test")})
    assert step["output"]["text"] == "Hello"
    assert set(tunnels.asked) == {(shop.url.removeprefix("http://"), "Basic YW5hOnBAc3M=")}


def test_reading_with_a_session_which_is_masked_and_stays_with_its_hosts(engine, shop, endpoint):
    store(engine, "SHOP", shop.state(), shop.url)
    # A cookie ignores the port, so the browser by itself would send it to the other server.
    html = f"""<title>Account</title><img src="{endpoint.url}/pixel"><a href="/products">All</a>
        <script>setTimeout(() => document.body.innerHTML += `<p>${{document.cookie}}`, 400)</script>"""
    step = engine.run_node("browser.read", {"url": shop.page("/me", html), "session": "SHOP", "wait_for": "p"})
    assert content(engine, step["output"].pop("screenshot")["file"]).startswith(b"\x89PNG")
    assert step["output"] == {
        "url": f"{shop.url}/me",
        "title": "Account",
        "text": "All\n\nsession=[secret]",
        "links": [{"text": "All", "url": f"{shop.url}/products"}],
    }
    assert SESSION in shop.calls[0].headers["cookie"]
    assert not endpoint.calls
    assert f'kept from 127.0.0.1:{endpoint.server_port}. The secret "SHOP" may go only to' in step["logs"][0]


def test_a_secret_does_not_travel_in_the_clear_unless_that_is_spelt_out(engine, shop, settings):
    settings.AUTOMATIONS_ALLOW_HOSTS = ["127.0.0.0/8"]
    store(engine, "SHOP", shop.state(), "127.0.0.1")
    assert "over https unless listed" in act(engine, go(shop.url), session="SHOP")["error"]
    assert not shop.calls


def test_an_error_page_fails_the_step(engine, shop):
    shop.reply("/busy", 503, b"Busy")
    assert act(engine, go(f"{shop.url}/busy"))["error"].startswith("Step 1 (go_to): HTTP 503 from 127.0.0.1.")


def test_a_secret_is_typed_only_where_no_screenshot_shows_it(engine, shop):
    store(engine, "PASSWORD", PASSWORD, "127.0.0.1")
    step = act(engine, go(f"{shop.url}/sign-in"), on("type", "[name=name]", secret="PASSWORD"))
    assert "Step 2 (type): A secret is typed only into a password field." in step["error"]


def test_a_registered_action_whose_locator_has_broken(engine, shop):
    shop.page("/page", "<h1></h1><script>document.querySelector('h1').append(location.search)</script>")
    step = engine.run_node("probe.headings", {"site": shop.url, "pages": ["a&b=#c", "{{ $json }}"]}, item="{{ x }}")
    assert step["output"] == {"headings": ["?name=a%26b%3D%23c", "?name=%7B%7B%20x%20%7D%7D"]}
    assert step["logs"][:2] == [
        'The locator "search" raised StopIteration: ',
        "Step 1.2 (extract): found by selector 1, h1",
    ]


def test_without_a_pick_the_original_error_stands_and_is_retried_until_something_was_clicked(engine, shop):
    picker, path = shop.model("Agree"), "/v1/chat/completions"
    answers = iter([lambda handler: send(handler, "Overloaded", 503), *[shop.replies[path]] * 2])
    shop.replies[path] = lambda handler: next(answers)(handler)
    url = shop.page("/terms", "<button onclick='this.remove()'>Agree</button><button>Cancel</button>")
    steps = [go(url), *(on("click", f"#{name}", intent=f"To {name}", wait_seconds=0) for name in ("agree", "buy"))]
    first, second = engine.run_flow(flow_of({"definition": {"steps": steps}, "picker": picker}, 3))["steps"][1:]

    error = r"Step 2 \(click\): No element was found within 0 s by #agree\. The screenshot is file (\S+)\."
    assert content(engine, re.fullmatch(error, first["error"])[1]).startswith(b"\x89PNG")
    assert first["logs"][0].startswith("The model could not pick an element: HTTP 503")
    assert second["error"].startswith("Step 3 (click): No element was found within 0 s by #buy.")
    assert second["error"].endswith("The call may have gone through.")
    assert "The model picked no element." in second["logs"]


def test_nothing_that_a_page_loads_gets_around_the_guard(engine, shop, settings):
    settings.AUTOMATIONS_ALLOW_HOSTS = ["shop.test"]
    with socket.create_server(("127.0.0.1", 0)) as inner, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(inner.getsockname())
        place = f"127.0.0.1:{inner.getsockname()[1]}"
        by_name = place.replace("127.0.0.1", "other.test")
        shop.reply("/hop", 302, times=9, Location=f"http://{place}/")
        shop.page(
            "/busy",
            f"""<img src="http://{place}/"><img src="/hop"><iframe src="http://{by_name}/"></iframe><script>
            const ends = (source, event) => new Promise(resolve => source.addEventListener(event, resolve));
            const code = `fetch("http://{place}/").catch(() => postMessage(1))`;
            const call = new RTCPeerConnection({{iceServers: [{{urls: "stun:{place}"}},
                {{urls: "turn:{place}?transport=tcp", username: "a", credential: "b"}}]}});
            call.createDataChannel("");
            Promise.allSettled([
                fetch("https://{place}/"),
                ends(new WebSocket("ws://{place}/"), "close"),
                ends(new Worker(URL.createObjectURL(new Blob([code]))), "message"),
                call.setLocalDescription().then(() => ends(call, "icecandidate")),
            ]).then(() => document.body.innerHTML += "<a href=/hop>Done</a>")</script>""",
        )
        step = act(engine, go(f"http://shop.test:{shop.server_port}/busy"), on("click", "a"))
        assert step["error"].startswith("Step 2 (click): 127.0.0.1 is not a public address.")
        assert any(f"kept from {by_name}" in line for line in step["logs"])
        for listener, hear in ((inner, inner.accept), (datagrams, lambda: datagrams.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                hear()


def running_in(home):
    """The live processes that were started with this home, and their environments."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            started_with = (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
            if str(home).encode() in started_with:
                found[process.name] = started_with
    return found


@pytest.mark.skipif(not Path("/proc").exists(), reason="reads /proc")
def test_a_page_that_hangs_meets_the_deadline_and_leaves_no_process(engine, shop, monkeypatch, tmp_path_factory):
    folder, seen = tmp_path_factory.mktemp("t"), {}
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setattr("automations.browser.page.LAST_LOOK_SECONDS", 0.2)
    monkeypatch.setenv("DATABASE_PASSWORD", PASSWORD)

    def hang(handler):
        seen.update(running_in(folder))
        send(handler, "<script>while (true);</script>")

    shop.replies["/hang"] = hang
    step = act(engine, go(f"{shop.url}/hang"), timeout_seconds=2)
    assert step["error"] == "Step 1 (go_to): The browser did not finish within 2 s."
    assert seen
    assert not any(PASSWORD.encode() in each for each in seen.values())
    wait_for(lambda: not any(Path(f"/proc/{pid}/exe").exists() for pid in seen), "Chromium to end", 5)
    assert not list(folder.iterdir())


def test_a_server_that_never_answers_still_gives_a_screenshot(engine, shop):
    step = act(engine, go(f"{shop.url}/held"), timeout_seconds=1)
    assert step["error"].startswith("Step 1 (go_to): The browser did not finish within 1 s. The screenshot is file")


def test_a_worker_runs_only_so_many_browsers(engine, shop, settings):
    settings.AUTOMATIONS_MAX_BROWSERS = 1
    with chromium.place(0):
        assert "AUTOMATIONS_MAX_BROWSERS" in act(engine, go(shop.url), timeout_seconds=0.01)["error"]


def test_what_is_refused_before_a_browser_starts(engine, shop, settings):
    store(engine, "SHOP", json.dumps({"cookies": PASSWORD}), "127.0.0.1")
    assert act(engine, go(shop.url), session="SHOP")["error"] == (
        'The secret "SHOP" is not what "playwright open --save-storage" writes.'
    )
    assert act(engine, go(shop.url), inputs={"name": 1})["error"] == "inputs: name is not known here."
    settings.AUTOMATIONS_CHROMIUM = "no-such-browser"
    assert act(engine, go(shop.url))["error"] == "AUTOMATIONS_CHROMIUM names no-such-browser, which is no program."


def test_a_fault_of_our_own_after_a_click_does_not_repeat_the_click(engine, shop, monkeypatch):
    def no_room(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("django.core.files.storage.FileSystemStorage.save", no_room)
    url = shop.page("/buy", "<form method=post action=/bought><button>Buy</button></form>")
    shop.page("/bought", "Thank you")
    steps = [go(url), on("click", "button"), {"do": "screenshot", "as": "receipt"}]
    run = engine.run_flow(flow_of({"definition": {"steps": steps}}, 2))
    assert shop.paths.count("/bought") == 1
    assert run["error"].endswith("No space left on device. The call may have gone through.")


def test_typing_replaces_what_any_field_holds_and_fields_stay_within_their_row(engine, shop):
    html = """<input value=old><input type=date value=2020-01-01 onchange="this.title = this.value">
        <li><b>one</b></li><li><b>two</b></li>"""
    fields = {"anywhere": {"selectors": ["//b"]}, "first": {"selectors": ["(//b)[1]"]}}
    steps = [
        go(shop.page("/form", html)),
        on("type", "input", text=""),
        on("type", "[type=date]", text="2031-05-06"),
        on(
            "extract", "input", many=True, as_="held", fields={name: {"attribute": name} for name in ("value", "title")}
        ),
        on("extract", "li", many=True, as_="rows", fields=fields),
    ]
    step = engine.run_node("browser.action", {"definition": {"steps": steps, "outputs": {"all": "{{ vars }}"}}})
    assert step["output"]["all"] == {
        "held": [{"value": "", "title": None}, {"value": "2031-05-06", "title": "2031-05-06"}],
        "rows": [{"anywhere": name, "first": name} for name in ("one", "two")],
    }


def test_a_browser_that_does_not_start_in_time_says_so(engine, shop, monkeypatch):
    monkeypatch.setattr("automations.browser.headless.START_SECONDS", 0)
    assert act(engine, go(shop.url))["error"] == "Chromium did not start within 0 s."
