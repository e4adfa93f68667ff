"""The inference service. POST a JSON list of tokens, and get the probability of a good review."""

import os
import threading
import time
from collections.abc import Sequence

import gpurt
import job
import model

_RELEASED = [(token % 7 - 3) / 10 for token in range(model.VOCABULARY)]


def main() -> None:
    ((index, gpu),) = job.take_gpus(24_576).items()
    turn, status = threading.Lock(), {"gpu": index, "requests": 0}

    def answer(tokens: Sequence[int]) -> float:
        known = [token % model.VOCABULARY for token in tokens]
        with turn:
            try:
                result = gpu.launch(lambda: model.predict(_RELEASED, known), 5)
            except gpurt.CudaError as error:
                job.say(f"ERROR GPU {index}: {error}")
                os._exit(1)
            gpu.synchronize()
            status["requests"] += 1
        return result

    job.publish("inference", 8000, status, answer)
    job.say(f"serving on GPU {index}")
    while True:
        answer([0])  # keeps the model warm, and ends a replica whose GPU has gone
        time.sleep(job.PATIENCE)


job.run(main)
