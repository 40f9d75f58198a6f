"""stream-er beside its peers, in one run: `python -m benchmarks.speed --help`."""
