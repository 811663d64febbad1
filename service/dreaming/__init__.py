"""Reads transcripts and notes, one namespace at a time, and proposes changes. Only a person applies them."""
