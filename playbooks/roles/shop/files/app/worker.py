"""Ships the orders in the queue. An order stays there until it has shipped."""

import threading
import time

from shoplib.cache import CLIENT, QUEUE, command
from shoplib.database import sql
from shoplib.observe import ERROR, INFO, explain, log, serving
from shoplib.web import serve


def ship(key: str) -> None:
    sql("INSERT INTO shipments VALUES (%s) ON CONFLICT DO NOTHING", key)
    command("LREM", QUEUE, -1, key)


def work() -> None:
    log(INFO, f"taking orders from the queue {QUEUE}")
    while True:
        try:
            if key := CLIENT.blmove(QUEUE, QUEUE, 1, "RIGHT", "RIGHT"):
                with serving("ship order"):
                    ship(key)
                log(INFO, f"shipped order {key}")
        except Exception as error:
            log(ERROR, f"cannot ship: {explain(error)}")
            time.sleep(0.5)


threading.Thread(target=work, daemon=True).start()
serve()
