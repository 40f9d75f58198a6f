"""The Siamese encoder on its article's pianos, and on labelled sets."""
