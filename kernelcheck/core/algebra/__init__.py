"""Exact real algebra: expressions, normal forms, identities and sign conditions.

One convention runs through it. An expression is defined where each of its parts is a finite real
number. Every transformation keeps the value wherever its input is defined, and may only enlarge
that set. Being defined is shown apart, by `defined`, before anything is simplified.
"""
