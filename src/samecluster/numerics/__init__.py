"""Arithmetic that gives the same bits on every machine: no libm, no BLAS, no reassociation."""
