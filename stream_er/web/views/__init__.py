"""What the pages show, worked out from a view of the store."""
