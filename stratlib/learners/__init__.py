"""Classifiers and feature maps that work with any kernel."""

from stratlib.learners.nystroem import NystroemFeatures
from stratlib.learners.passive_aggressive import KernelPA, LinearPA
from stratlib.learners.svm import KernelSVC

__all__ = ["KernelPA", "KernelSVC", "LinearPA", "NystroemFeatures"]
