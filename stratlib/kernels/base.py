from stratlib.kernels.kernel import Kernel as Kernel
