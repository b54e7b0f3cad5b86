"""Mapping classes of angular response cell by cell. See docs/seabed-map.md."""
