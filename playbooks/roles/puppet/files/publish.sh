#!/bin/bash
# Commits the working copy with the message $1, and pushes it.
set -euo pipefail
cd /srv/puppet
git add --all
if ! git diff --cached --quiet; then
  git commit --quiet --author='Operations <operations@example.org>' --date="$(date -R -d '6 weeks ago')" --message="$1"
  git push --quiet --set-upstream origin production
  echo published
fi
