"""The size of this processor's vector registers, by which kernels choose their tiles."""

from llvmlite import binding

VECTOR_BYTES = 64 if binding.get_host_cpu_features().get("avx512bw") else 32
