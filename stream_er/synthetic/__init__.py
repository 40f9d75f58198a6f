"""Invented records with known entities, for the demo, tests and training."""

from stream_er.synthetic.company_records import COMPANY_COLUMNS, companies
from stream_er.synthetic.person_records import PERSON_COLUMNS, people

__all__ = ["COMPANY_COLUMNS", "PERSON_COLUMNS", "companies", "people"]
