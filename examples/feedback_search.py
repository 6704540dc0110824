"""Finds what a simulated user is after from their choices between two pictures, as in the second paper.

The user is a formula, so this shows the search and says nothing of people's eyes.
"""

import itertools
import statistics

import cv2
import numpy as np

import gazear

HUES, PATTERNS = (0, 15, 30, 60, 90, 115, 140, 165), ("rows", "columns", "slopes", "rings")
CATEGORIES, MOST_ROUNDS, USERS = list(itertools.product(HUES, PATTERNS)), 80, 24
random = np.random.default_rng(0)


def picture(hue, pattern):
    y, x = np.mgrid[:64, :64] - random.uniform(24, 40, (2, 1, 1))
    phase = {"rows": y, "columns": x, "slopes": (x + y) / 1.4, "rings": np.hypot(x, y)}[pattern]
    value = 160 + 80 * np.sin(phase / random.uniform(1.5, 3)) + random.normal(0, 12, (64, 64))
    hsv = np.dstack([(hue + random.normal(0, 4, (64, 64))) % 180, np.full((64, 64), random.uniform(170, 255)), value])
    return cv2.cvtColor(hsv.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2BGR)


# The search sees only the pictures; their categories are the user's secret.
category = {f"{number}-{copy}": each for number, each in enumerate(CATEGORIES) for copy in range(8)}
collection = gazear.Collection([gazear.Item(name, image=picture(*each)) for name, each in category.items()])


def rounds_needed(user, informative):
    """Until four of the top five are of the target category."""
    feedback, chance = gazear.Feedback(collection, seed=user), np.random.default_rng(user)
    target = CATEGORIES[chance.integers(len(CATEGORIES))]
    for count in range(1, MOST_ROUNDS):
        pair = feedback.next_pair() if informative else chance.choice(collection.items, 2, replace=False)
        # They prefer what shares more with their target, and err now and then.
        appeal = [sum(a == b for a, b in zip(category[item.name], target, strict=True)) for item in pair]
        chosen = np.argmax(appeal + chance.normal(0, 0.45, 2))
        feedback.add_choice({pair[chosen].name: 0.9, pair[1 - chosen].name: 0.1})
        if sum(category[item.name] == target for item, _ in feedback.ranking()[:5]) >= 4:
            return count
    return MOST_ROUNDS


for informative, name in ((True, "informative"), (False, "random")):
    rounds = [rounds_needed(user, informative) for user in range(USERS)]
    found = sum(count < MOST_ROUNDS for count in rounds)
    print(f"{name} pairs: a median of {statistics.median(rounds):.0f} rounds; {found} of {USERS} searches succeeded")
