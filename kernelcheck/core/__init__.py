"""All that a verdict trusts: exact algebra, the rules, witness certification, and replay."""
