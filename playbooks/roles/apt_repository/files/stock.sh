#!/bin/bash
# Makes a flat repository in /srv/apt of the packages named, and of what they need.
# Those whose names do not match $INSTALL_EXCEPT are installed instead.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
repository=/srv/apt

lacking() {
  apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }'
}

apt-get update -qq
lacking "$@" | { grep -Ev "$INSTALL_EXCEPT" || true; } | xargs -r apt-get install -y -qq --no-install-recommends

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
lacking "$@" | xargs -r apt-get -qq -o APT::Sandbox::User=root download

install -d -m 755 "$repository"
shopt -s nullglob
for package in *.deb; do
  # Debian compresses with xz, which an emulated node takes minutes to unpack.
  name=${package//%3a/-}
  dpkg-deb --raw-extract "$package" tree
  dpkg-deb -Zzstd -z3 --nocheck --build tree "$repository/$name" >/dev/null
  rm -r tree
  dpkg-deb --field "$repository/$name"
  echo "Filename: ./$name"
  echo "Size: $(stat --format=%s "$repository/$name")"
  echo "SHA256: $(sha256sum <"$repository/$name" | cut -d ' ' -f 1)"
  echo
done >Packages
install -m 644 Packages "$repository/"
