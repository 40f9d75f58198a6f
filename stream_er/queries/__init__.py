"""Questions to an engine that change nothing: lookups, search, explanations and reviews."""
