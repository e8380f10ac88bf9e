from stratlib.kernels.kernel import ProductKernel, ScaledKernel, SumKernel  # noqa: F401
