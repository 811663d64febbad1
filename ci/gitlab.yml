# Lists the documents and notes that a merge request makes stale. docs/bot.md says how to include it.
# Documents need no server. Notes need the CI/CD variables ANCHORLINE_URL and ANCHORLINE_TOKEN.
spec:
  inputs:
    source:
      description: A git URL to install Anchorline from, such as git+https://HOST/anchorline.git@TAG.
    image:
      description: An image with git and Python 3.11 or later.
      default: python:3.12
    stage:
      default: test
    strict:
      description: Whether a change that is unrelated to its note counts too.
      options: ["true", "false"]
      default: "false"
---
anchorline-check:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: []
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    ANCHORLINE_SOURCE: $[[ inputs.source ]]
    STRICT: $[[ inputs.strict ]]
  script:
    - test -n "$ANCHORLINE_TOKEN" || { echo "Only documents are checked, since there is no token."; unset ANCHORLINE_URL; }
    - test -z "$ANCHORLINE_TOKEN" || test -n "$ANCHORLINE_URL" || { echo "The variable ANCHORLINE_URL is not set."; exit 1; }
    # Python must not start in the checkout, where it could import the merge request's files.
    - cd "$(mktemp -d)"
    - python3 -I -m venv venv
    - env -u ANCHORLINE_TOKEN venv/bin/python -I -m pip install --quiet -- "$ANCHORLINE_SOURCE"
    - export ANCHORLINE_HOME="$PWD/home" ANCHORLINE_EMBEDDING_MODEL=none
    - status=0 strict=""
    - if [ "${STRICT:-}" = true ]; then strict=--strict; fi
    - venv/bin/anchorline -C "$CI_PROJECT_DIR" check --committed $strict
      --base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" || status=$?
    - venv/bin/anchorline stop >/dev/null
    - exit $status
  allow_failure:
    exit_codes: [3]
