"""Vue, Svelte and Astro components: TypeScript or JavaScript inside markup."""

import re
from functools import partial

from ..spec import Language

_WORD = re.compile(r"[^\W_]+")
_MODES = re.compile(r"(?:\.(?:client|server|global))*\.\w+$")


def pascal_case(text: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in _WORD.findall(text))


def component_name(path: str) -> str:
    """Return the name of the component at `path`: `FareTable` for `fare-table.vue` or `FareTable/index.vue`."""
    *folders, stem = _MODES.sub("", path).split("/")
    name = pascal_case(folders[-1] if folders and stem.lower() == "index" else stem)
    return name if name.isidentifier() else f"Page{name}"  # After a colon, `404` would mean a line.


_component = partial(
    Language,
    package=__name__,
    grammar="tsx",  # The widest that a script may need. Each file is parsed with that of its own scripts.
    queries=(),
    family="javascript",
    global_names=True,
    infers_returns=True,
    constructor_name="constructor",
    component_name=component_name,
)

LANGUAGES = tuple(_component(name, suffixes=(f".{name}",)) for name in ("vue", "svelte", "astro"))
