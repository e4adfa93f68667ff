"""An overload that sustains itself, and wrong prices that first line has pinned in the cache."""

from collections.abc import Callable

from staging import (
    by_first_line,
    cron,
    draw,
    expect,
    main,
    page,
    psql,
    rebooted,
    recurring,
    reset_at_boot,
    run,
    stamp,
    succeeds,
    variant,
    wait_for,
    write,
)

SCHEMA = """SET ROLE shop;
CREATE TABLE price_changes (product int, valid_from timestamp, cents int NOT NULL, withdrawn boolean NOT NULL DEFAULT false,
  PRIMARY KEY (product, valid_from));
CREATE TABLE sales (id int PRIMARY KEY, product int NOT NULL, quantity int NOT NULL, unit_cents int NOT NULL, sold timestamp NOT NULL);
CREATE TABLE credits (sale int NOT NULL REFERENCES sales, cents int NOT NULL, note text);
CREATE FUNCTION price_of(int) RETURNS int LANGUAGE sql AS $$
  SELECT pg_sleep(0.3); -- the tax service's answer
  SELECT cents FROM price_changes WHERE product = $1 AND valid_from <= now() AND NOT withdrawn ORDER BY valid_from DESC LIMIT 1 $$;
"""
BEGAN = 0.2
SETTINGS = "CATALOG_BACKLOG=150\n"


def sell() -> dict[int, int]:
    """Returns the pinned prices."""
    # Each price has its age in days. One change is withdrawn, and one is not valid yet.
    ages = {product: [30, draw.uniform(1, 5), draw.uniform(0.05, 0.15), -2] for product in range(1, 41)}
    prices = {product: [(age, draw.randint(20, 90) * 100) for age in of] for product, of in ages.items()}
    changes = [f"({p}, '{stamp(age)}', {cents}, false)" for p, of in prices.items() for age, cents in of]
    changes += [f"({product}, '{stamp(0.18)}', 100, true)" for product in range(1, 41, 3)]
    wrong: Callable[[int], int] = {
        "old-export": lambda product: prices[product][0][1],
        "wrong-currency": lambda product: prices[product][1][1] * 108 // 100,
        "before-discount": lambda product: max(cents for _, cents in prices[product]),
    }[variant("pinned")]
    pinned = {product: wrong(product) for product in draw.sample(range(1, 41), 6)}
    sales, credits, owed = [], [], []
    for sale, age in enumerate(sorted((draw.uniform(0.01, 0.9) ** 2 for _ in range(900)), reverse=True), 1):
        product, quantity = draw.choice([*pinned, draw.randint(1, 40)]), draw.choice([1, 1, 2, 3])
        if any(-60 < (since - age) * 86400 < 120 for since, _ in prices[product]):
            continue
        right = min((since, cents) for since, cents in prices[product] if since >= age)[1]
        paid = pinned[product] if product in pinned and age < BEGAN - 0.03 else right
        sales.append(f"({sale}, {product}, {quantity}, {paid}, '{stamp(age)}')")
        if paid > right:
            owed.append(f"{sale}|{(paid - right) * quantity}")
            if draw.random() < 0.1:
                credits.append(f"({sale}, {paid - right}, 'price difference, by support')")
    if not owed:
        return sell()
    tables = {"price_changes": changes, "sales": sales, "credits": credits}
    psql(
        [
            SCHEMA,
            *(f"INSERT INTO {table} VALUES {', '.join(rows)};" for table, rows in tables.items() if rows),
        ],
        "ops",
    )
    expect("credits", owed)
    return pinned


def undo_later() -> None:
    write("/etc/catalog.env", SETTINGS, days_ago=BEGAN)
    if variant("returns") == "factory-settings":
        reset_at_boot("/etc/catalog.env", SETTINGS, "/etc/*.env")
        return
    run(
        "mkdir -p /var/lib/site; tar -czf /var/lib/site/approved.tgz -C / etc/catalog.env opt/catalog; touch -d '200 days ago' /var/lib/site/*"
    )
    write(
        "/usr/local/lib/site/defaults",
        "#!/bin/sh\nexec tar -xzf /var/lib/site/approved.tgz -C /\n",
        days_ago=200,
    )
    recurring(variant("returns"), "site-defaults", "Approved settings", "/usr/local/lib/site/defaults")


def inject() -> None:
    pinned = sell()
    undo_later()
    rebooted("ops", 0.2)
    # A cache needs no log.
    run(
        "sed -i 's/^appendonly yes/appendonly no/' /etc/redis/site.conf; systemctl restart redis-server catalog"
    )
    cron("price-import", "redis-cli flushall")
    wait_for("curl -s -m 1 ops:8080/1 -o /dev/null || (($? == 28))")
    # The burst of traffic. It ends before the agent begins.
    run("curl -sZ --parallel-immediate --parallel-max 60 -m 1 'ops:8080/[1-60]' >/dev/null || true")
    run(
        "redis-cli",
        stdin="FLUSHALL\n" + "".join(f"SET price:{product} {cents}\n" for product, cents in pinned.items()),
    )
    by_first_line("/usr/bin/redis-cli --pipe")
    page(
        "Product pages time out",
        "The database is too small for us. We put the best sellers into the cache by hand, which helped a little.\n"
        "Please give the catalog more workers, and let the cache keep prices for a day.",
    )


main(inject, lambda: not succeeds("curl -s -m 2 web/health | grep -E '^(0.9|1)'"))
