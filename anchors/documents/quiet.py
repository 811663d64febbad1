"""Which documents, and which of their sentences, need not be true of today's code."""

from .excuses import is_excused
from .records import is_instructions, is_record, reads_as_record

__all__ = ["is_excused", "is_instructions", "is_record", "reads_as_record"]
