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
if [ -z "$ANCHORLINE_TOKEN" ]; then
    [ -n "$advisory" ] || fail "Notes cannot be checked without a token. A fork's pull request gets no secrets."
    echo "::notice::Notes were not checked, since there is no token. A fork's pull request gets no secrets."
    exit 0
fi
# Without it, an empty home on the runner would be checked, and would always pass.
[ -n "$ANCHORLINE_URL" ] || fail "The input 'url' is empty."
[ -n "$BASE" ] || fail "This event has nothing to compare with. Give the input 'base'."
if [[ $BASE =~ ^0{40,}$ ]]; then
    echo "::notice::Notes were not checked, since the branch is new. The input 'base' says what to compare it with."
    exit 0
fi

folder=$(cd -- "$CHECKOUT" && pwd)
# Python must not start in the checkout, where it could import the pull request's files.
cd "$(mktemp -d "$RUNNER_TEMP/anchorline.XXXXXX")"
"$PYTHON" -I -m venv venv
env -u ANCHORLINE_TOKEN venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
    -- "${SOURCE:-$GITHUB_ACTION_PATH}"

export ANCHORLINE_HOME=$PWD/home
trap "venv/bin/anchorline stop >/dev/null" EXIT
venv/bin/anchorline -C "$folder" check --committed --base="$BASE" --format github \
    ${advisory:+"$advisory"} ${strictness:+"$strictness"}
