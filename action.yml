name: Anchorline check
description: Annotates a pull request with the lines of documents that it outdates and, given a server, the notes that it makes stale.

inputs:
  url:
    description: The address of the team's Anchorline server. Without one, only documents are checked, on the runner.
    default: ""
  token:
    description: A token that may read the repository and the namespaces to check. Without one, only documents are checked.
    default: ""
  base:
    description: The revision to compare with. By default, only the commits of the pull request, the merge group or the push are checked. With neither a base nor a server, every document is checked.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  blocking:
    description: Whether the step fails when a document becomes wrong or a note stale, or when the check cannot be made, as with a url but no token.
    default: "false"
  strict:
    description: Whether a change that is unrelated to its note counts too. Otherwise those are folded into one notice.
    default: "false"
  source:
    description: A git URL to install Anchorline from, such as git+https://HOST/anchorline.git@TAG. By default, this action's own checkout.
    default: ""
  python:
    description: The command for Python 3.11 to 3.14. By default, one on the PATH or in the runner's tool cache.
    default: ""
  path:
    description: The folder of the checkout. If it is shallow, its history is fetched. A private one that keeps no credentials needs fetch-depth 0.
    default: "."

runs:
  using: composite
  steps:
    - shell: bash
      env:
        ANCHORLINE_URL: ${{ inputs.url }}
        ANCHORLINE_TOKEN: ${{ inputs.token }}
        BASE: ${{ inputs.base }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        BLOCKING: ${{ inputs.blocking }}
        STRICT: ${{ inputs.strict }}
        SOURCE: ${{ inputs.source }}
        PYTHON: ${{ inputs.python }}
        CHECKOUT: ${{ inputs.path }}
      run: bash "$GITHUB_ACTION_PATH/ci/github.sh"
