"""Each peer on one thread. Splink and dedupe run in the environment of `requirements.txt`."""
