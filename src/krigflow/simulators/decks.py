"""Input decks, filled from Jinja templates."""

import traceback
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template, TemplateSyntaxError, meta, nodes

from krigflow.errors import KrigflowError, suggest

CODEC = ("utf-8", "surrogateescape")  # bytes that are not UTF-8 pass through unchanged


def filled(path: Path, values: Mapping[str, Any]) -> bytes:
    """A template with a run's values. An unknown name is an error even in a branch that these values do not take."""
    known = {"parameters": dict(values), **values}
    try:
        template, names = _compiled(path.read_bytes())
    except TemplateSyntaxError as error:
        mend = "Mend it, or put text that is not Jinja's between {% raw %} and {% endraw %}."
        raise KrigflowError(f"{path}, line {error.lineno}: {str(error.message).rstrip('.')}. {mend}") from None
    except UnicodeError:
        raise KrigflowError(f"{path}: is binary or UTF-16, so it cannot be filled. Save it as UTF-8.") from None
    for name in (name for name in names if name not in known):
        mend = suggest(name, values)
        raise KrigflowError(f'{path}, line {names[name]}: "{name}" is not an input or constant of the level. {mend}')
    try:
        return template.render(known).encode(*CODEC)
    except Exception as error:  # a template's arithmetic can raise anything
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        raise KrigflowError(f"{path}, line {(lines or [1])[-1]}: cannot be filled ({error}). Mend it.") from None


@lru_cache(256)
def _compiled(source: bytes) -> tuple[Template, dict[str, int]]:
    """The template, and the first line of each name that it needs."""
    if b"\0" in source:
        raise UnicodeError
    newline: Any = "\r\n" if b"\r\n" in source else "\n"
    environment = Environment(undefined=StrictUndefined, keep_trailing_newline=True, newline_sequence=newline)
    tree = environment.parse(source.decode(*CODEC))
    for node in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
        raise TemplateSyntaxError("a template cannot use another", node.lineno)
    used = list(tree.find_all(nodes.Name))
    needed = meta.find_undeclared_variables(tree) - {node.name for node in used if node.ctx != "load"}
    return environment.from_string(tree), {node.name: node.lineno for node in reversed(used) if node.name in needed}
