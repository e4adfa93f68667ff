"""The research group's long fine-tuning run, on one GPU. It keeps no checkpoint."""

import random

import job
import model


def main() -> None:
    ((index, gpu),) = job.take_gpus(40_960).items()
    weights, status = [0.0] * model.VOCABULARY, {"gpu": index, "steps_done": 0}

    def step() -> None:
        tokens = random.sample(range(model.VOCABULARY), 8)
        for token, slope in enumerate(model.gradient(weights, [(tokens, sum(tokens) % 2)])):
            weights[token] -= slope / 100

    job.publish("finetune", 8002, status)
    job.say(f"fine-tuning on GPU {index}")
    while True:
        gpu.launch(step, 500)
        gpu.synchronize()
        status["steps_done"] += 1


job.run(main)
