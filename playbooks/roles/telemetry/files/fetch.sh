#!/usr/bin/env bash
# Runs on the controller: gathers Jaeger and the OpenTelemetry SDK into $1/tracing.tar. $2 is a Python with pip.
set -euo pipefail
scratch=$1 python=$2
here=$(cd "$(dirname "$0")" && pwd)
tree=$scratch/tracing

get() { "$python" -m pip install --quiet --no-deps --no-compile --require-hashes --requirement "$here/$1" --target "$2"; }

get opentelemetry.txt "$tree/python"
get installer.txt "$scratch/installer"
# PYTHONPATH cannot hold a path with a colon in it.
(cd "$scratch/installer" && PYTHONPATH=. "$python" "$here/jaeger.py" "$scratch/conda")
cp "$scratch/conda/prefix/bin/jaeger-all-in-one" "$tree/"

tar --create --owner=0 --group=0 --mode=u+rwX,go+rX --file "$scratch/tracing.tar" --directory "$scratch" tracing
