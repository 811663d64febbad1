"""The choice of a component's scanner."""

from __future__ import annotations

from ..spec import Language
from .astro import AstroScanner
from .markup import Markup
from .svelte import SvelteScanner
from .vue import VueScanner

_SCANNERS = {"vue": VueScanner, "svelte": SvelteScanner, "astro": AstroScanner}


def scan(language: Language, source: bytes) -> Markup:
    return _SCANNERS[language.name](source).scan()
