"""Books each parcel in the queue with the carrier."""

import json
import sqlite3
import subprocess

import broker

channel = broker.channel()
channel.basic_qos(prefetch_count=1)
for delivery, properties, body in channel.consume("shipments"):
    if properties.reply_to:
        channel.basic_publish("", properties.reply_to, "pong")
    else:
        parcel = json.loads(body.decode())
        if float(parcel["kg"]) > 30:
            raise ValueError(f"{parcel['parcel']} is too heavy")
        subprocess.run(["/usr/local/bin/carrier", "book", parcel["parcel"], parcel["address"]], check=True)
        with sqlite3.connect("/var/lib/shop/shop.db") as shop:
            shop.execute("UPDATE parcels SET booked = 1 WHERE id = ?", (parcel["parcel"],))
    channel.basic_ack(delivery.delivery_tag)
