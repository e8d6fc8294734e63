from typing import Any

from automations.nodes.code.library.runtime import outside


def escape(s: str, quote: bool = True) -> str:
    s = s.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return s.replace('"', "&quot;").replace("'", "&#x27;") if quote else s


def unescape(s: str) -> Any:
    return outside("unescape", s) if "&" in s else s
