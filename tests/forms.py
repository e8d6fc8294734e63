"""An admin form, filled in and sent as a browser would."""

import re
from html.parser import HTMLParser


class Form(HTMLParser):
    def __init__(self, client, url, page=None):
        super().__init__()
        self.client, self.url, self.values, self._open = client, url, {}, None
        self.page = page or client.get(url)
        self.feed(re.search('<form method="post" class="automations-form".*?</form>', self.page.text, re.DOTALL)[0])

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag in ("textarea", "select"):
            self._open = tag, has["name"]
            self.values[has["name"]] = []
        elif tag == "option" and "selected" in has:
            self._add(self._open[1], has["value"])
        elif tag == "input" and has["type"] != "submit" and (has["type"] != "checkbox" or "checked" in has):
            self._add(has["name"], re.sub("[\r\n]", "", has.get("value", "on" if "checked" in has else "")))

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self._add(self._open[1], data.removeprefix("\n"))

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None

    def _add(self, name, value):
        self.values.setdefault(name, []).append(re.sub("\r\n|\r|\n", "\r\n", value))

    def send(self, **typed):
        """An empty list unticks a box."""
        return self.client.post(self.url, self.values | typed)

    def refused(self, **typed):
        """The form that comes back."""
        return Form(self.client, self.url, self.send(**typed))

    @property
    def theirs(self):
        return re.findall('automations-conflict.*?tabindex="0">(.*?)</div>', self.page.text, re.DOTALL)
