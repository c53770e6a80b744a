"""How kernels are compiled, and the operations on arrays and bits that they share.

A stage is a NamedTuple of settings and plain arrays, a function that makes it, and kernels over it.
Kernels never allocate, validate or check bounds.
"""
