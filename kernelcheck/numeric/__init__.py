"""From a formula to tiles of its Gram matrix, on threads or on a cluster."""
