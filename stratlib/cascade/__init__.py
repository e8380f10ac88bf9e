"""Gates, rules, training, traces and the choice of margins. Nothing here knows text or kernels."""

from stratlib.cascade.classifier import StratifiedClassifier

__all__ = ["StratifiedClassifier"]
