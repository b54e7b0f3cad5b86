"""What the docks show, worked out without QGIS. See docs/docks.md."""
