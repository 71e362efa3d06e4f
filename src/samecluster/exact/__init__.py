"""Arithmetic with the same bits on every machine: no libm, no BLAS, no reassociation.

Released protocols rest on these bits, so code is added here and never changed.
"""
