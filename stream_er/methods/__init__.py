"""The papers' alternatives, each behind the interface of the part that it replaces."""
