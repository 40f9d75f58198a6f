"""An ensemble of support vector machines. docs/guides/methods.md has the formulas."""
