"""The ground-truth dock."""

from .dock import TruthDock as create

__all__ = ["create"]
