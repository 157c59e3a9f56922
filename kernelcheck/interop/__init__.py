"""Other people's code and models as kernels, and kernels as theirs."""
