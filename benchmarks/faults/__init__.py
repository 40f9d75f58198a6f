"""The fault run: a seeded stream through seeded faults, and a checker. See docs/guarantees.md."""
