"""Gives the store its dataset, and trains the run's first 3,000 steps."""

import random
from pathlib import Path

import model

root, chance = Path("/srv/store"), random.Random(1)
bags = [chance.sample(range(1, model.VOCABULARY), chance.randint(4, 11)) for _ in range(600)]
data = [(tokens, int(sum(token % 7 - 3 for token in tokens) > 0)) for tokens in bags]
(root / "datasets/reviews.json").write_bytes(model.seal(data))

weights = [0.0] * model.VOCABULARY
for step in range(1, 3001):
    tokens, label = chance.choice(data)
    error = model.predict(weights, tokens) - label
    for token in tokens:
        weights[token] = round(weights[token] - error / 10, 6)
    if step % 1000 == 0:
        folder = "checkpoints" if step == 3000 else "milestones"
        (root / f"{folder}/step-{step:08}.ckpt").write_bytes(model.seal({"step": step, "weights": weights}))
