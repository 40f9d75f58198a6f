"""The review console and the HTTP API, served by the worker."""
