"""Infrastructure shared by all kernels: constants, buffers, hashing, containers and the cache."""
