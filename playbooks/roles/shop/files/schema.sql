-- The shop's tables, indexes and grants. It may be applied again: psql -f schema.sql shop
CREATE TABLE IF NOT EXISTS products (sku integer PRIMARY KEY, name text NOT NULL);
CREATE TABLE IF NOT EXISTS prices (sku integer PRIMARY KEY, cents integer NOT NULL);
CREATE TABLE IF NOT EXISTS reviews (sku integer NOT NULL, stars integer NOT NULL);
CREATE TABLE IF NOT EXISTS charges (key text PRIMARY KEY, cents integer NOT NULL);
CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, body text NOT NULL, cents integer NOT NULL);
CREATE TABLE IF NOT EXISTS shipments (key text PRIMARY KEY);

CREATE INDEX IF NOT EXISTS reviews_by_product ON reviews (sku, stars);

GRANT SELECT ON products, reviews TO catalog;
GRANT SELECT ON prices TO pricing;
GRANT SELECT, INSERT ON charges TO payment;
GRANT SELECT, INSERT ON orders TO checkout;
GRANT SELECT ON shipments TO checkout;
GRANT SELECT, INSERT ON shipments TO worker;
