#!/usr/bin/python3
"""Publishes every parcel of a paid order that is not marked as booked."""

import json
import sqlite3

import broker

channel = broker.channel()
channel.confirm_delivery()
query = """SELECT p.id, address, kg FROM parcels p JOIN orders o ON o.id = order_id
  WHERE status = 'paid' AND NOT booked"""
for parcel, address, kg in sqlite3.connect("/var/lib/shop/shop.db").execute(query).fetchall():
    broker.publish(channel, json.dumps({"parcel": parcel, "address": address, "kg": kg}))
