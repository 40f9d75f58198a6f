"""The tables that teach the starter can be drawn again from their seeds."""

import os
import subprocess
import sys

import pytest

from stream_er.synthetic.tables import SUBJECTS, draw_table

PRINT_TABLES = """
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import SUBJECTS, draw_table
from stream_er.synthetic.tables.reshaping import resample, reshape

for seed, subject in enumerate([*SUBJECTS] * 6):
    dice = Dice(seed)
    table = reshape(resample(draw_table(subject, 60, seed), 40, dice), dice)
    print(ascii(table.labelled), table.rules.link_only, sorted(table.rules.unique_sources))
"""


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_seed_gives_one_table_and_another_seed_another(subject):
    first, other, again = (draw_table(subject, 200, seed) for seed in (1, 2, 1))
    assert first == again != other
    assert len({record.key for record, _ in first.labelled}) == len(first.labelled) > 100


def test_tables_and_their_shapes_are_the_same_in_every_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", PRINT_TABLES], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second and first.count(b"\n") == 6 * len(SUBJECTS)
