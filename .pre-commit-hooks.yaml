- id: anchorline-check
  name: Documents and notes that this commit makes stale
  description: Fails when the staged edits make a line of a document wrong, contradict or affect a note, or delete its code. With the argument --strict, unrelated changes fail too.
  entry: anchorline check --staged
  # The installed copy, so that the hook and the editor's agent talk to the same server.
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
