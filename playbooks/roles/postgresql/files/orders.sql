CREATE TABLE orders (
  id text PRIMARY KEY,
  body text NOT NULL,
  placed_at timestamptz NOT NULL DEFAULT now()
);
