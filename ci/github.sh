#!/bin/bash
# The step of action.yml, whose inputs arrive in the environment.
set -euo pipefail

fail() {
    echo "::error::$1"
    exit 1
}

case $BLOCKING in
    true) advisory="" ;;
    false) advisory=--exit-zero ;;
    *) fail "The input 'blocking' must be true or false." ;;
esac
case $STRICT in
    true) strictness=--strict ;;
    false) strictness="" ;;
    *) fail "The input 'strict' must be true or false." ;;
esac
if [ -n "$ANCHORLINE_TOKEN" ]; then
    # Without it, an empty home on the runner would be checked, and no note would ever be raised.
    [ -n "$ANCHORLINE_URL" ] || fail "The input 'url' is empty."
elif [ -n "$ANCHORLINE_URL" ]; then
    [ -n "$advisory" ] || fail "Notes cannot be checked without a token. A fork's pull request gets no secrets."
    echo "::notice::Only documents were checked, since there is no token. A fork's pull request gets no secrets."
    ANCHORLINE_URL=""
else
    echo "Only documents are checked. Notes need the inputs 'url' and 'token'."
fi
if [[ $BASE =~ ^0{40,}$ ]]; then
    echo "::notice::Nothing was checked, since the branch is new. The input 'base' says what to compare it with."
    exit 0
fi
[ -n "$BASE" ] || [ -z "$ANCHORLINE_URL" ] || fail "This event has nothing to compare with. Give the input 'base'."

folder=$(cd -- "$CHECKOUT" && pwd)
in_checkout() {
    env -u ANCHORLINE_TOKEN GIT_TERMINAL_PROMPT=0 git -C "$folder" "$@"
}
reaches_base() {
    [ -z "$BASE" ] || in_checkout merge-base --end-of-options "$BASE" HEAD >/dev/null 2>&1
}
# actions/checkout takes a single commit by default. A server has the history already, and needs only the merge base.
if [ "$(in_checkout rev-parse --is-shallow-repository)" = true ] && { [ -z "$ANCHORLINE_URL" ] || ! reaches_base; }; then
    wanted=("$(in_checkout rev-parse HEAD)")
    if [[ $BASE =~ ^[0-9a-f]{40,}$ ]]; then wanted+=("$BASE"); fi
    in_checkout fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "${wanted[@]}" ||
        echo "::warning::The checkout is shallow, and its history could not be fetched. Give actions/checkout 'fetch-depth: 0'."
    reaches_base || fail "The checkout does not reach the base. Give actions/checkout 'fetch-depth: 0'."
fi

# Python must not start in the checkout, where it could import the pull request's files.
cd "$(mktemp -d "$RUNNER_TEMP/anchorline.XXXXXX")"
"$PYTHON" -I -m venv venv
env -u ANCHORLINE_TOKEN venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
    -- "${SOURCE:-$GITHUB_ACTION_PATH}"

export ANCHORLINE_HOME=$PWD/home ANCHORLINE_EMBEDDING_MODEL=none
trap "venv/bin/anchorline stop >/dev/null" EXIT
# An event with no base, such as a schedule, checks every document.
question=(drift)
[ -z "$BASE" ] || question=(check --base="$BASE" ${strictness:+"$strictness"})
venv/bin/anchorline -C "$folder" "${question[@]}" --committed --format github ${advisory:+"$advisory"}
