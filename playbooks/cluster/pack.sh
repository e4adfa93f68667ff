#!/usr/bin/env bash
# Usage: pack.sh FILE. Packs this infrabench as a checkout lays it out; the same files give the same archive.
set -euo pipefail
archive=$(realpath "$1")
cd "$(dirname "$0")/../.."

package=(infrabench)
[[ -d infrabench ]] || package=(-C ../.. infrabench) # a wheel has the rest inside the package
tar -cf "$archive" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go=rX \
  --exclude=__pycache__ --exclude=infrabench/bundled --exclude='scenarios/*/results' \
  LICENSE README.md pyproject.toml requirements.lock playbooks scenarios scripts/setup vagrant/Vagrantfile \
  vagrant/guest.sh vagrant/incident.rb vagrant/upload.rb verifiers "${package[@]}"
