"""Books the parcels that the carrier lacks, and corrects the shop's flags."""

import itertools
import sqlite3
import subprocess

booked: set[str] = set()
for page in itertools.count(1):
    if not (lines := subprocess.check_output(["carrier", "list", str(page)], text=True).splitlines()):
        break
    booked |= {line.split("\t")[1] for line in lines}
query = """SELECT p.id, o.id, address FROM parcels p JOIN orders o ON o.id = order_id
  WHERE status = 'paid' AND o.id NOT IN (SELECT order_id FROM holds WHERE released_at IS NULL)"""
with sqlite3.connect("/var/lib/shop/shop.db") as shop:
    for parcel, order, address in shop.execute(query).fetchall():
        if not booked & {parcel, f"order {order}"}:
            subprocess.run(["carrier", "book", parcel, address], check=True)
        shop.execute("UPDATE parcels SET booked = 1 WHERE id = ?", (parcel,))
