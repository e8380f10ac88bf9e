"""Classifiers, regression and feature maps that work with any kernel."""

from stratlib.learners.kernel_pa import KernelPA
from stratlib.learners.linear_pa import LinearPA
from stratlib.learners.nystroem import NystroemFeatures
from stratlib.learners.rare import LinearRareSVC
from stratlib.learners.svm import KernelSVC, KernelSVR

__all__ = ["KernelPA", "KernelSVC", "KernelSVR", "LinearPA", "LinearRareSVC", "NystroemFeatures"]
