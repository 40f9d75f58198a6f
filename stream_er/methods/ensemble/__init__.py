"""An ensemble of support vector machines. docs/methods.md has the formulas."""
