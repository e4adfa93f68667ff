#!/bin/bash
# Flips one bit in $ROWS payloads of this node's SSTables. $SALT picks the rows and the bytes.
set -euo pipefail

tables=(/var/lib/cassandra/data/shop/orders-*/*-Data.db)

# A digit with bit 6 set is a letter from p to y: still text, and greater than the original. Of two
# cells with one timestamp the greater wins, and a table without compression is read without a checksum.
edit() {
  python3 - "$1" "${tables[@]}" <<'PYTHON'
import hashlib, os, re, sys

verb, *paths = sys.argv[1:]
# A payload follows its length, 108, which is an "l".
cells = [
    (hashlib.sha256(os.environ["SALT"].encode() + found[1]).digest(), path, found.start(1), found[1])
    for path in paths
    for found in re.finditer(rb"l([0-9a-fp-y]{108})", open(path, "rb").read())
]
damaged = [cell for cell in cells if re.search(rb"[p-y]", cell[3])]
if verb == "look":
    sys.exit(not damaged)
for rank, path, start, payload in damaged if verb == "mend" else sorted(cells)[: int(os.environ["ROWS"])]:
    places = [found.start() for found in re.finditer(rb"[p-y]" if verb == "mend" else rb"\d", payload)]
    place = places[rank[-1] % len(places)]
    with open(path, "r+b") as table:
        table.seek(start + place)
        table.write(bytes([payload[place] ^ 0x40]))
PYTHON
}

# Compaction writes new checksums over whatever it has read, so `nodetool verify` finds nothing.
rewrite() {
  nodetool flush shop
  tables=(/var/lib/cassandra/data/shop/orders-*/*-Data.db)
  edit "$1"
  nodetool compact shop orders
}

case $1 in
  inject) rewrite flip ;;
  is-active) edit look ;;
  heal) rewrite mend ;;
esac
