- id: anchorline-check
  name: Notes that this commit makes stale
  description: Fails when the staged edits change or delete code that a note is about.
  entry: anchorline check --staged
  # The installed copy, so that the hook and the editor's agent talk to the same server.
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
