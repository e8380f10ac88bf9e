"""Levels, gates, rules, training and the choice of margins. Nothing here knows text or kernels."""

from stratlib.cascade.classifier import StratifiedClassifier
from stratlib.cascade.plan import Plan
from stratlib.cascade.pretrained import Pretrained

__all__ = ["Plan", "Pretrained", "StratifiedClassifier"]
