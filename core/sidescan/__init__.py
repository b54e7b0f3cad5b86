"""From side-scan pings to a mosaic."""
