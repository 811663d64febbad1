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

# An advisory check that cannot be made must not stop the steps and jobs that follow it.
give_up() {
    [ -n "$advisory" ] || fail "$1"
    echo "::warning::Nothing was checked. $1"
    exit 0
}
[ -n "$BASE" ] || [ -z "$ANCHORLINE_URL" ] || give_up "This event has nothing to compare with. Give the input 'base'."

folder=$(cd -- "$CHECKOUT" && pwd)
in_checkout() {
    env -u ANCHORLINE_TOKEN GIT_TERMINAL_PROMPT=0 git -C "$folder" "$@"
}
commit_at() {
    in_checkout rev-parse --quiet --verify --end-of-options "$1^{commit}"
}
fetch() {
    in_checkout fetch --quiet --no-tags --no-recurse-submodules "$@"
}
# Prints the newest commit of each branch that fits the options, except the one that was pushed.
other_branches() {
    in_checkout for-each-ref --format="%(objectname) %(refname)" "$@" |
        while read -r commit name; do [ "$name" = "refs/remotes/origin/${GITHUB_REF#refs/heads/}" ] || echo "$commit"; done
}
reaches_base() {
    [ -z "$BASE" ] || in_checkout merge-base --end-of-options "$BASE" "$head" >/dev/null 2>&1
}

head=$(commit_at HEAD) || fail "The folder is no checkout. Run actions/checkout first."
# The branches whose commits the change may have taken in, and is not to blame for: a name, or * for all.
upstream=""
if [ -n "$PULL_BASE" ] && [ "$BASE" = "$PULL_BASE" ]; then
    # The commit's own text has its parents even in a shallow checkout.
    read -r first second _ <<<"$(in_checkout cat-file commit "$head" | sed -n '/^$/,$d; s/^parent //p' | tr '\n' ' ')"
    if [ "$second" = "$PULL_HEAD" ]; then
        # GitHub's trial merge. The event's base can be older than the commit that it was merged into.
        BASE=$first
    else
        # The checkout is the pull request's head or, for pull_request_target, none of its commits.
        head=$PULL_HEAD upstream=$GITHUB_BASE_REF
    fi
elif [ -n "$BEFORE" ] && [ "$BASE" = "$BEFORE" ] && [[ $GITHUB_REF = refs/heads/* ]]; then
    # The default branch and protected ones are where others are merged, so all that comes to them counts.
    [ "$GITHUB_REF" = "refs/heads/$DEFAULT_BRANCH" ] || [ "${GITHUB_REF_PROTECTED:-}" = true ] || upstream="*"
fi
if [[ $BASE =~ ^0{40,}$ ]] && [ -z "$upstream" ]; then
    echo "::notice::Nothing was checked, since the branch or tag is new. The input 'base' says what to compare it with."
    exit 0
fi

# actions/checkout takes a single commit by default. A server has the history already, and needs only the merge base.
if [ "$(in_checkout rev-parse --is-shallow-repository)" = true ]; then
    if [ -z "$ANCHORLINE_URL" ] || [ -n "$upstream" ] || ! reaches_base; then
        fetch --unshallow origin "$(commit_at HEAD)" ||
            echo "::warning::The checkout is shallow, and its history could not be fetched. Give actions/checkout 'fetch-depth: 0'."
    fi
fi
for commit in "$head" "$BASE"; do
    # The commit from before a force push is on no branch, and may be gone.
    if [[ $commit =~ ^[0-9a-f]{40,}$ ]] && ! commit_at "$commit" >/dev/null; then fetch origin "$commit" || true; fi
done
if [ -n "$upstream" ]; then
    # A checkout that keeps no credentials has the branches only with fetch-depth 0.
    fetch --prune origin "+refs/heads/$upstream:refs/remotes/origin/$upstream" 2>/dev/null || true
    if [ "$upstream" != "*" ]; then
        others="$(commit_at "$BASE" || true) $(commit_at "refs/remotes/origin/$upstream" || true)"
    elif others=$(commit_at "$BASE"); then
        # A branch that has the whole push was built on it.
        others+=" $(other_branches --no-contains="$head" refs/remotes/origin)"
    else
        others=$(other_branches refs/remotes/origin)
    fi
    # shellcheck disable=SC2086 # A list of commits.
    if own=$(cd "$folder" && bash "$GITHUB_ACTION_PATH/ci/own-commits.sh" "$head" $others); then read -r BASE head <<<"$own"; fi
fi
reaches_base || give_up "The checkout does not reach the base. Give actions/checkout 'fetch-depth: 0'."

# Python must not start in the checkout, where it could import the pull request's files.
cd "$(mktemp -d "$RUNNER_TEMP/anchorline.XXXXXX")"
find_python() {
    for python in python3 python3.1{4,3,2,1} "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python3; do
        "$python" -I -c 'import sys; assert (3, 11) <= sys.version_info < (3, 15)' >/dev/null 2>&1 && echo "$python" && return
    done
}
pip() {
    env -u ANCHORLINE_TOKEN venv/bin/python -I -m pip --quiet --disable-pip-version-check "$@"
}
install() {
    local lock=$GITHUB_ACTION_PATH/requirements.lock
    if [ -n "$SOURCE" ]; then
        # pip saves a git URL as a zip of its files, which has the versions that this release was tested with.
        pip download --no-deps --dest source -- "$SOURCE" && venv/bin/python -I -m zipfile -e source/*.zip source || return
        lock=source/anchorline/requirements.lock
    fi
    pip install --constraint "$lock" -- "${SOURCE:-$GITHUB_ACTION_PATH}"
}
"${PYTHON:-$(find_python)}" -I -m venv venv || give_up "Python 3.11 to 3.14 is needed. Run actions/setup-python first."
install || give_up "Anchorline could not be installed."

export ANCHORLINE_HOME=$PWD/home ANCHORLINE_EMBEDDING_MODEL=none
trap "venv/bin/anchorline stop >/dev/null" EXIT
# An event with no base, such as a schedule, checks every document.
question=(drift)
[ -z "$BASE" ] || question=(check --base="$BASE" ${strictness:+"$strictness"})
[ "$head" = "$(commit_at HEAD)" ] || question+=(--at="$head")
status=0
venv/bin/anchorline -C "$folder" "${question[@]}" --committed --format github ${advisory:+"$advisory"} || status=$?
[ $status = 0 ] || [ -z "$advisory" ] || give_up "The log of this step says why."
exit $status
