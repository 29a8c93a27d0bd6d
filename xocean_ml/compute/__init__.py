"""Threads, clusters and vector maths for the kernels."""
