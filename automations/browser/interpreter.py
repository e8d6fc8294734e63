"""Carries out an action's steps on a page."""

from collections.abc import Sequence
from dataclasses import replace

from automations import values
from automations.browser import definition as steps
from automations.browser import selectors
from automations.browser.definition import MOST_ROUNDS, Definition, Presence, Step, Target
from automations.browser.finding import Finder, Picker
from automations.browser.page import BrowserPage
from automations.engine.context import Context
from automations.errors import Error, Invalid, TemporaryError
from automations.references.templates import Escaping, compile_json, compile_text
from automations.runs.files import save_file
from automations.values import Json, to_text

# What a model may pick from, for each kind of step.
_CLICKABLE = "a[href], button, input, summary, label, [role], [onclick], [tabindex]"
_WRITABLE = "input, textarea, [contenteditable]"
_READABLE = "//body//*[text()[normalize-space()] or self::input or self::img]"


class Interpreter:
    def __init__(self, ctx: Context, page: BrowserPage, picker: Picker | None) -> None:
        self._ctx, self._page = ctx, page
        self._scope = replace(ctx.scope, item=page.inputs, vars={})
        self._finder = Finder(page, self._scope, picker)
        self._place = ""
        self._extracted = 0

    def run(self, action: Definition) -> Json:
        try:
            self._walk(action.steps, "")
        except (Error, TemporaryError) as error:
            error.args = (f"{self._place}: {error}",)
            raise
        return compile_json(values.encode(action.outputs))(self._scope)

    def _walk(self, block: Sequence[Step], prefix: str) -> None:
        for number, step in enumerate(block, 1):
            self._place = f"Step {prefix}{number} ({step.do})"
            self._page.time_left()
            self._do(step, f"{prefix}{number}.")

    def _do(self, step: Step, prefix: str) -> None:
        page = self._page
        match step:
            case steps.GoTo():
                page.go(self._text(step.url, "url"))
            case steps.Click():
                page.click(self._find(step, _CLICKABLE), step.wait_seconds)
            case steps.Type():
                text = self._ctx.secret(step.secret) if step.secret else self._text(step.text or "")
                page.type(self._find(step, _WRITABLE), text, is_password=bool(step.secret), enter=step.enter)
            case steps.Select():
                page.select(self._find(step, "select"), self._text(step.option))
            case steps.WaitFor(gone=True):
                if self._finder.wait(step, gone=True):
                    raise TemporaryError(f"The element is still there after {step.wait_seconds:g} s.")
            case steps.WaitFor():
                self._find(step, _READABLE)
            case steps.Extract():
                self._extract(step)
            case steps.Screenshot():
                self._scope.vars[step.name] = values.copy(save_file(self._ctx, page.screenshot(), f"{step.name}.png"))
            case steps.Condition():
                self._walk(step.then if self._holds(step.test) else step.otherwise, prefix)
            case steps.Repeat():
                self._repeat(step, prefix)

    def _extract(self, step: steps.Extract) -> None:
        if step.optional:
            selector = self._look(step, visible=False)
        else:
            selector = self._find(step, None if step.many else _READABLE, visible=False)
        fields = {
            name: {
                "selectors": [selectors.render(each, self._scope) for each in of.selectors],
                "attribute": of.attribute,
            }
            for name, of in (step.fields or {}).items()
        }
        how = {"attribute": step.attribute, "fields": fields or None, "many": step.many}
        found = self._page.read("extract", selector=selector, **how) if selector else []
        self._extracted += values.size(values.encode(found))
        self._scope.limits.check("max_run_bytes", self._extracted, "The size of all that was extracted")
        if step.append:
            earlier = self._scope.vars.get(step.name)
            found = [*earlier, *found] if isinstance(earlier, list) else found
        self._scope.vars[step.name] = found if step.many or step.append else next(iter(found), None)

    def _repeat(self, step: steps.Repeat, prefix: str) -> None:
        place = self._place
        rounds = self._value(step.over) if step.over else list(range(1, (step.times or 0) + 1))
        if not isinstance(rounds, list) or len(rounds) > MOST_ROUNDS:
            raise Invalid(f"over takes a list of at most {MOST_ROUNDS:,} elements, and got {values.describe(rounds)}.")
        for element in rounds:
            self._scope.vars[step.name] = element
            if step.test and not self._holds(step.test):
                return
            self._walk(step.steps, prefix)
            self._place = place
        if step.test and step.times and self._holds(step.test):
            self._ctx.log(f"{place}: stopped after {step.times} rounds, although its test still holds.")

    def _holds(self, test: str | Presence) -> bool:
        return bool(self._value(test) if isinstance(test, str) else self._look(test))

    def _find(self, target: Target, candidates: str | None, *, visible: bool = True) -> str:
        found = self._finder.find(target, candidates, visible=visible)
        self._ctx.log(f"{self._place}: found by {found.tier}")
        return found.selector

    def _look(self, target: Target, *, visible: bool = True) -> str | None:
        found = self._finder.wait(target, visible=visible)
        self._ctx.log(f"{self._place}: {f'found by {found.tier}' if found else 'no such element'}")
        return found.selector if found else None

    def _value(self, template: str, escaping: Escaping = None) -> Json:
        return compile_text(template, [], escaping=escaping)(self._scope)

    def _text(self, template: str, escaping: Escaping = None) -> str:
        return to_text(self._value(template, escaping))
