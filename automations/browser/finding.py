"""Finding an element: by a locator in Python, else by selectors, else by asking a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from time import monotonic
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

from automations.browser import selectors
from automations.browser.definition import Target
from automations.browser.page import BrowserPage, Element
from automations.errors import TemporaryError
from automations.references.scope import Scope
from automations.references.templates import compile_text
from automations.values import encode, to_text

Locator = Callable[[BrowserPage], str | None]
Function = TypeVar("Function", bound=Locator)
# From an intent, descriptions of elements and the seconds that are left, to the index of one of them.
Picker = Callable[[str, Sequence[str], float], int | None]

MOST_OFFERED = 150
_TELLING = ("id", "name", "type", "role", "aria-label", "placeholder", "title", "alt", "href")

_LOCATORS: dict[tuple[str, str], Locator] = {}


def browser_locator(site: str, name: str) -> Callable[[Function], Function]:
    """Register `function(page)`, which gives a selector or None, for a host such as example.com or *.example.com."""

    def register(function: Function) -> Function:
        if _LOCATORS.setdefault((site.lower(), name), function) is not function:
            raise ValueError(f'{site} already has a locator "{name}".')
        return function

    return register


class Found(NamedTuple):
    selector: str
    tier: str


@dataclass
class Finder:
    page: BrowserPage
    scope: Scope
    picker: Picker | None
    _faulty: Locator | None = None

    def find(self, target: Target, candidates: str | None, *, visible: bool = True) -> Found:
        """`candidates` selects the elements that a model may pick from."""
        if found := self.wait(target, visible=visible) or self._pick(target, candidates):
            return found
        tried = [f'the locator "{target.locator}"', *target.selectors] if target.locator else target.selectors
        raise TemporaryError(f"No element was found within {target.wait_seconds:g} s by {' or '.join(tried)}.")

    def wait(self, target: Target, *, visible: bool = True, gone: bool = False) -> Found | None:
        """What the first two tiers find once it has come, or gone, or the target's time is up."""
        until = monotonic() + target.wait_seconds
        while bool(found := self._look(target, visible)) == gone and monotonic() < until:
            self.page.pause()
        return found

    def _look(self, target: Target, visible: bool) -> Found | None:
        options = [
            Found(selectors.render(each, self.scope), f"selector {number}, {each}")
            for number, each in enumerate(target.selectors, 1)
        ]
        if target.locator and (located := self._locate(target.locator)):
            options.insert(0, Found(located, f'the locator "{target.locator}"'))
        index = self.page.ask("first", selectors=[each.selector for each in options], visible=visible)
        return options[index] if index >= 0 else None

    def _locate(self, name: str) -> str | None:
        host = urlsplit(self.page.url).hostname or ""
        fitting = (each for (site, called), each in _LOCATORS.items() if called == name and fnmatch(host, site))
        locator = next(fitting, None)
        try:
            return locator(self.page) if locator else None
        except Exception as error:  # the site has changed under it, which is what the other tiers are for
            if locator is not self._faulty:
                self.scope.log(f'The locator "{name}" raised {type(error).__name__}: {error}')
            self._faulty = locator
            return None

    def _pick(self, target: Target, candidates: str | None) -> Found | None:
        if not (self.picker and target.intent and candidates):
            return None
        try:
            elements = self.page.elements(candidates)
            if len(elements) > MOST_OFFERED:
                self.scope.log(f"The model is shown the first {MOST_OFFERED} of {len(elements)} elements.")
            offered = [_in_words(each) for each in elements[:MOST_OFFERED]]
            intent = to_text(compile_text(target.intent, [])(self.scope))
            index = self.picker(intent, offered, self.page.time_left()) if offered else None
            # The page has had time to change, and another element may be in that place by now.
            if index is not None and self.page.elements(elements[index].selector) == [elements[index]]:
                return Found(elements[index].selector, f"the model, which picked {offered[index]}")
            self.scope.log("The model picked no element." if index is None else "The model's pick has changed since.")
        except Exception as error:  # the original error stands
            self.scope.log(f"The model could not pick an element: {error}")
        return None


def _in_words(element: Element) -> str:
    said = {name: element.attributes.get(name) for name in _TELLING} | {"text": element.text}
    return " ".join([element.tag, *(f"{name}={encode(value[:100])}" for name, value in said.items() if value)])
