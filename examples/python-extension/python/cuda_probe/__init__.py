"""A nested extension module that finds NVIDIA's wheels by itself."""

from cuda_probe.core._native import compile_kernel, runtime_version

__all__ = ["compile_kernel", "runtime_version"]
