"""NumPy code to a formula: the function runs on arrays whose entries are syntax trees."""
