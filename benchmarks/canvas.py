"""How smooth the editor is with a large flow, in headless Chromium. Usage: python -m benchmarks.canvas"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from playwright.sync_api import Page, sync_playwright

from devtools.processes import Process, free_port, wait_for
from devtools.servers import find_program

NODES, MOVES = 300, 60
_WATCH_FRAMES = """() => {
    const gaps = (window.gaps = []);
    let last = performance.now();
    const note = (now) => { gaps.push(now - last); last = now; if (window.gaps === gaps) requestAnimationFrame(note); };
    requestAnimationFrame(note);
}"""


def _flow() -> dict[str, object]:
    """Twenty branches, each node of which reads the one before."""
    nodes: list[dict[str, object]] = [{"name": "0", "type": "trigger.manual"}]
    edges = []
    for number in range(1, NODES):
        before = str(max(number - 20, 0))
        settings = {"values": {"n": f'{{{{ steps["{before}"].n }}}}'}}
        nodes.append({"name": str(number), "type": "core.set", "settings": settings})
        edges.append({"from": before, "to": str(number)})
    return {"name": "Large", "nodes": nodes, "edges": edges}


def _frames(page: Page, name: str, act: Callable[[], object]) -> None:
    page.wait_for_timeout(1000)
    page.evaluate(_WATCH_FRAMES)
    act()
    gaps = sorted(page.evaluate("gaps"))
    print(f"| {name} | {gaps[len(gaps) // 2]:.0f} | {gaps[int(len(gaps) * 0.95)]:.0f} |")


def measure(page: Page) -> None:
    def drag(x: float, y: float) -> None:
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 120, y + 60, steps=MOVES)
        page.mouse.up()

    started = perf_counter()
    page.get_by_role("link", name="Large", exact=True).click()
    page.locator(".react-flow__edge").nth(NODES - 2).wait_for(state="attached")
    print(f"{NODES} nodes are laid out and drawn {perf_counter() - started:.1f} s after the click.\n")
    print("| Milliseconds between frames, all nodes in view | Median | 95th percentile |\n|---|---|---|")
    node = page.locator('.react-flow__node[data-id="150"]')
    _frames(page, "Panning", lambda: drag(100, 300))
    box = node.bounding_box()
    assert box
    _frames(page, "Dragging a node", lambda: drag(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))
    page.locator('.react-flow__node[data-id="30"]').click()
    page.get_by_label("Values value 1", exact=True).click()
    _frames(page, "Typing in a setting", lambda: page.keyboard.type("the quick brown fox jumps over", delay=80))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (flows := Path(folder, "flows")).mkdir()
        (flows / "large.json").write_text(json.dumps(_flow()))
        command = [sys.executable, "-m", "automations_site", "up", "--json", f"--port={free_port()}", f"--load={flows}"]
        with Process(command, log := Path(folder, "log"), env={**os.environ, "AUTOMATIONS_DATA": folder}):
            browser = playwright.chromium.launch(executable_path=find_program("chromium"))
            tab = browser.new_page(viewport={"width": 1366, "height": 768})
            tab.goto(json.loads(wait_for(log.read_text, "the sign-in link").splitlines()[0])["sign_in"])
            measure(tab)
