"""Every feature through every interface: `python -m benchmarks.wide --help`."""
