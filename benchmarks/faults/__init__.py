"""A seeded stream through seeded faults, and a checker. See docs/reference/guarantees.md."""
