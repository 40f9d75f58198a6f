"""An ensemble of support vector machines. docs/reference/algorithms.md has the formulas."""
