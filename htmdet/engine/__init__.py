"""The compiled core. `step.py` takes a record through the stages, in this order:

    views -> encode -> pool -> remember -> score -> alarm

Each stage is a NamedTuple of settings and plain arrays, a function that makes it, and kernels over it.
Kernels never allocate, validate or check bounds.
"""
