"""Whole tables drawn at random, which teach the starter to read tables that it has not seen.

A subject supplies clean rows and their look-alikes. Everything else is drawn for each table: its
columns, its size, how often and how badly rows repeat, and how it is divided among sources.
"""

from stream_er.synthetic.tables.drawing import SUBJECTS, TWIN, Table, draw_table

__all__ = ["TWIN", "SUBJECTS", "Table", "draw_table"]
