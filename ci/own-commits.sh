#!/bin/bash
# Usage, in a checkout: own-commits.sh HEAD OTHER...
# Prints a base and a head that differ by just the commits of HEAD that no OTHER has. Fails if they share no history.
set -eu

export GIT_AUTHOR_NAME=Anchorline GIT_AUTHOR_EMAIL="" GIT_COMMITTER_NAME=Anchorline GIT_COMMITTER_EMAIL=""
merge() {
    git commit-tree --no-gpg-sign -m "The branch's own commits" -p "$1" -p "$2" "$3"
}

head=$1 base=""
forks=$(git merge-base --all "$@")
for fork in $forks; do
    if [ -z "$base" ]; then
        base=$fork
        continue
    fi
    # HEAD has merged several lines of history, so no commit has them all but lacks its own work. This makes one, on no branch.
    # The tree is printed even if there are conflicts.
    tree=$(git merge-tree --write-tree --allow-unrelated-histories "$base" "$fork" | sed -n 1p)
    base=$(merge "$base" "$fork" "$tree")
    head=$(merge "$base" "$1" "$1^{tree}")
done
echo "$base $head"
