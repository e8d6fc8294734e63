"""Which modules a script can import, and the rewriting of imports that `library/` answers."""

import ast

from automations.nodes.code.linking import MODULES, exports, symbol
from automations.nodes.code.syntax import Names, assign, load, runtime

# The sandbox's own modules. Some have only the names listed, and the others have all but those listed.
_ONLY = {
    "collections": "Counter defaultdict deque namedtuple",
    "dataclasses": "FrozenInstanceError MISSING dataclass field is_dataclass",
    "functools": "cache lru_cache partial reduce",
    "pathlib": "Path",
    "unicodedata": "category combining is_normalized lookup name normalize unidata_version",
}
_ALL_BUT = dict.fromkeys(["asyncio", "binascii", "bisect", "colorsys", "decimal", "fnmatch", "itertools"], "")
_ALL_BUT |= dict.fromkeys(["keyword", "math", "os.path", "posixpath", "stat", "tomllib", "__future__"], "")
_ALL_BUT |= {
    "base64": "decode encode",
    "copy": "Error",
    "csv": "Sniffer register_dialect unregister_dialect",
    "datetime": "tzinfo",
    "hashlib": "file_digest",
    "json": "JSONDecoder JSONEncoder",
    "os": "popen system",
    "random": "SystemRandom",
    "statistics": "NormalDist correlation covariance geometric_mean harmonic_mean linear_regression median_grouped",
    "sys": "exit",
    "time": "struct_time tzset",
    "typing": "NamedTuple NewType TypedDict",
}
NATIVE = {*_ONLY, *_ALL_BUT}
IMPORTABLE = NATIVE | MODULES | {module.partition(".")[0] for module in MODULES}


def offers(module: str, name: str) -> bool:
    if f"{module}.{name}" in IMPORTABLE or name in _ours(module):
        return True
    return name not in _ALL_BUT[module].split() if module in _ALL_BUT else name in _ONLY.get(module, "").split()


def _ours(module: str) -> frozenset[str]:
    return exports(module) if module in MODULES else frozenset()


class Imports(ast.NodeTransformer):
    """A module of ours becomes an object that has those of its names which the script mentions."""

    def __init__(self, names: Names) -> None:
        self._attributes, self._is_dynamic = names.attributes, bool(names.loaded & {"getattr", "eval", "exec"})

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for alias in node.names:
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            name, members = alias.asname or module, self._members(module)
            if alias.name not in IMPORTABLE or (alias.name in NATIVE and not members.keys):
                statements.append(ast.Import([alias]))
            elif module in NATIVE:
                mentioned = ast.List([ast.Constant(each) for each in sorted(self._attributes)], ast.Load())
                statements.append(ast.Import([ast.alias(module, name)]))
                statements.append(assign(name, runtime("extended", load(name), mentioned, members), node))
            else:
                statements.append(assign(name, runtime("Namespace", members), node))
        return [ast.copy_location(each, node) for each in statements]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module = "" if node.level else str(node.module)
        statements: list[ast.stmt] = [ast.Pass()] if module == "__future__" else []
        for alias in [] if statements else node.names:
            if alias.name == "*" and module in MODULES:
                statements += [ast.ImportFrom(module, [alias], 0)] * (module in NATIVE)
                statements += [assign(name, load(symbol(module, name)), node) for name in sorted(exports(module))]
            elif value := self._member(module, alias.name):
                statements.append(assign(alias.asname or alias.name, value, node))
            else:
                statements.append(ast.ImportFrom(node.module, [alias], node.level))
        return [ast.copy_location(each, node) for each in statements]

    def _member(self, module: str, name: str) -> ast.expr | None:
        if f"{module}.{name}" in MODULES:
            return runtime("Namespace", self._members(f"{module}.{name}"))
        return load(symbol(module, name)) if name in _ours(module) else None

    def _members(self, module: str) -> ast.Dict:
        wanted = self._attributes | (_ours(module) if self._is_dynamic and module not in NATIVE else set())
        found = {name: value for name in sorted(wanted) if (value := self._member(module, name))}
        return ast.Dict([ast.Constant(name) for name in found], list(found.values()))
