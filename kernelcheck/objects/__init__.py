"""Kernels on strings, sets, graphs, labels and table columns: formulas on their features."""
