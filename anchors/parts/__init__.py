"""The named parts of files that hold no code: the keys of configuration files, and the sections of Markdown."""
