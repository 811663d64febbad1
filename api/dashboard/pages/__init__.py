"""The dashboard's pages. Each view calls operations, and hands their answers to a template."""

from . import code, health, inbox, memory, repositories, team
from .registry import VIEWS, Page, page

__all__ = ["VIEWS", "Page", "code", "health", "inbox", "memory", "page", "repositories", "team"]
