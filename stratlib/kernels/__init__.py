"""What a similarity is: kernels on vectors, trees and strings, and their combinations."""

from stratlib.kernels.kernel import Kernel, ProductKernel, ScaledKernel, SumKernel
from stratlib.kernels.pair_kernel import PairKernel
from stratlib.kernels.partial_tree import PartialTreeKernel
from stratlib.kernels.smoothed_tree import SmoothedPartialTreeKernel
from stratlib.kernels.stored import StoredKernel
from stratlib.kernels.string import NGramKernel, SubsequenceKernel, WeightedWords, word_kernel
from stratlib.kernels.subset_tree import SubsetTreeKernel, SubtreeKernel
from stratlib.kernels.vector import LinearKernel, PolynomialKernel, RBFKernel

__all__ = [
    "Kernel",
    "LinearKernel",
    "NGramKernel",
    "PairKernel",
    "PartialTreeKernel",
    "PolynomialKernel",
    "ProductKernel",
    "RBFKernel",
    "ScaledKernel",
    "SmoothedPartialTreeKernel",
    "StoredKernel",
    "SubsequenceKernel",
    "SubsetTreeKernel",
    "SubtreeKernel",
    "SumKernel",
    "WeightedWords",
    "word_kernel",
]
