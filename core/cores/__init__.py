"""Acoustic cores: volumes of echoes from within the sediment, and the animals that are known to lie in them."""
