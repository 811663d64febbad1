# Lists the documents and notes that a merge request makes stale. docs/bot.md says how to include it.
# Documents need no server. Notes need the CI/CD variables ANCHORLINE_URL and ANCHORLINE_TOKEN.
spec:
  inputs:
    source:
      description: A git URL to install Anchorline from, such as git+https://HOST/anchorline.git@TAG.
    image:
      description: An image with git and Python 3.11 to 3.14.
      default: python:3.12
    stage:
      description: Deprecated and ignored. In any stage but .post, the job could start a pipeline without the project's tests.
      default: .post
    strict:
      description: Whether a change that is unrelated to its note counts too.
      options: ["true", "false"]
      default: "false"
---
anchorline-check:
  # Every project has this stage, no other waits for it, and GitLab makes no pipeline that has only this stage.
  # So the job joins the project's pipelines, and never starts one that would count in place of the tests.
  stage: .post
  image: $[[ inputs.image ]]
  needs: []
  # Otherwise it would keep GitLab from cancelling an outdated pipeline.
  interruptible: true
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE =~ /^(push|web|api)$/
  variables:
    GIT_STRATEGY: fetch
    GIT_CHECKOUT: "true"
    GIT_DEPTH: "0"
    ANCHORLINE_SOURCE: $[[ inputs.source ]]
    STRICT: $[[ inputs.strict ]]
  script:
    - test -n "$ANCHORLINE_TOKEN" || { echo "Only documents are checked, since there is no token."; unset ANCHORLINE_URL; }
    - test -z "$ANCHORLINE_TOKEN" || test -n "$ANCHORLINE_URL" || { echo "The variable ANCHORLINE_URL is not set."; exit 1; }
    # Python must not start in the checkout, where it could import the merge request's files.
    - cd "$(mktemp -d)"
    - python3 -I -m venv venv
    # pip saves a git URL as a zip of its files, which has the versions that this release was tested with.
    - env -u ANCHORLINE_TOKEN venv/bin/python -I -m pip download --quiet --no-deps --dest source -- "$ANCHORLINE_SOURCE"
    - venv/bin/python -I -m zipfile -e source/*.zip source
    - env -u ANCHORLINE_TOKEN venv/bin/python -I -m pip install --quiet --constraint source/anchorline/requirements.lock
      -- "$ANCHORLINE_SOURCE"
    - scratch=$PWD && cd "$CI_PROJECT_DIR"
    - |
      at=""
      if [ -z "$CI_MERGE_REQUEST_DIFF_BASE_SHA" ]; then
        # A branch pipeline is not told the target, so its own commits are those that no other branch has.
        git fetch --quiet --prune --no-tags origin "+refs/heads/*:refs/remotes/origin/*"
        others=$(git for-each-ref --no-contains HEAD --format="%(objectname)" refs/remotes/origin)
        own=$(bash "$scratch/source/anchorline/ci/own-commits.sh" HEAD "refs/remotes/origin/$CI_DEFAULT_BRANCH" $others)
        base=${own% *}
        [ "${own#* }" = HEAD ] || at=--at=${own#* }
      elif [ "$(git rev-parse --quiet --verify HEAD^2)" = "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-none}" ]; then
        # Merged results. In a merge train, the first parent also has the merge requests that are ahead.
        base=$(git rev-parse HEAD^1)
      else
        base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      fi
    - cd "$scratch"
    - export ANCHORLINE_HOME="$PWD/home" ANCHORLINE_EMBEDDING_MODEL=none
    - status=0 strict=""
    - if [ "${STRICT:-}" = true ]; then strict=--strict; fi
    - venv/bin/anchorline -C "$CI_PROJECT_DIR" check --committed $strict $at --base="$base" || status=$?
    - venv/bin/anchorline stop >/dev/null
    - exit $status
  allow_failure: true
