"""Import, export, and the merging of notes from other servers."""
