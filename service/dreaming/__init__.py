"""Dreaming: proposing changes from one namespace's transcripts and notes. Only a person applies them."""
