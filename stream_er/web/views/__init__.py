"""What the pages show, worked out from an engine. Nothing here changes it."""
