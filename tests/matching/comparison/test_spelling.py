import random

import numba
import numpy as np

from stream_er.matching.comparison.spelling import MAX_EDIT_LENGTH, edit_distance


@numba.njit
def compiled_distance(text, split, masks):
    return edit_distance(text, 0, split, split, len(text) - split, masks)


def plain_distance(a, b):
    table = [[max(i, j) for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            costs = [table[i - 1][j] + 1, table[i][j - 1] + 1]
            costs.append(table[i - 1][j - 1] + (a[i - 1] != b[j - 1]))
            if i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
                costs.append(table[i - 2][j - 2] + 1)
            table[i][j] = min(costs)
    return table[-1][-1]


def test_edit_distance_equals_the_textbook_table():
    dice, masks = random.Random(0), np.zeros(128, np.int64)
    for _ in range(1000):
        letters, longest = dice.choice(["ab", "abcz09"]), dice.choice([3, 8, MAX_EDIT_LENGTH])
        a = "".join(dice.choices(letters, k=dice.choice([longest, dice.randint(1, longest)])))
        b = "".join(dice.choices(letters, k=dice.randint(0, longest)))
        text = np.frombuffer((a + b).encode(), np.uint8)
        assert compiled_distance(text, len(a), masks) == plain_distance(a, b), (a, b)
    assert not masks.any()
