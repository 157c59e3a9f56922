"""Answers: the verdict on a claim, its properties, its validity regions and its repairs."""
