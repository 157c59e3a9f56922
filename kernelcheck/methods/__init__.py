"""MMD, HSIC, ridge regression and support vector machines, on any kernel."""
