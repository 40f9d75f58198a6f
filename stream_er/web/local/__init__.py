"""Serving a store on disk, with no broker."""
