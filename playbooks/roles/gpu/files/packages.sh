#!/bin/bash
# Builds the simulated driver's three packages into the folder $1, at each version that follows. The source is on stdin.
set -euo pipefail
umask 022
out=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/nvml.c"

pack() {
  mkdir -p "$work/$1/DEBIAN"
  printf 'Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: root\nDescription: %s\n' \
    "$1" "$version" "$(dpkg --print-architecture)" "$2" >"$work/$1/DEBIAN/control"
  dpkg-deb --root-owner-group -Znone --build "$work/$1" "$out/$1_$version.deb" >/dev/null
  rm -r "${work:?}/$1"
}

mkdir -p "$out"
for version; do
  lib=$work/gpu-libraries/opt/gpu/lib
  mkdir -p "$lib" "$work/gpu-libraries/DEBIAN"
  cc -shared -fPIC -Wl,-soname,libnvidia-ml.so.1 -DVERSION="\"$version\"" -o "$lib/libnvidia-ml.so.$version" "$work/nvml.c"
  ln -s "libnvidia-ml.so.$version" "$lib/libnvidia-ml.so.1"
  echo 'activate-noawait ldconfig' >"$work/gpu-libraries/DEBIAN/triggers"
  pack gpu-libraries "NVML"

  for part in kernel-module fabricmanager; do
    echo "$version" | install -D -m 644 /dev/stdin "$work/gpu-$part/opt/gpu/$part/version"
    pack "gpu-$part" "GPU $part"
  done
done
