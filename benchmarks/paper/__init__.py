"""The transfer paper's experiments, rerun on public labelled sets."""
