"""The function space of a proved kernel, as something to compute with. See docs/rkhs.md."""

from kernelcheck.rkhs.features import exact_features, nystrom_features
from kernelcheck.rkhs.fourier import fourier_features
from kernelcheck.rkhs.functions import Function, cross_covariance, function_of, mean_embedding
from kernelcheck.rkhs.mercer import mercer
from kernelcheck.rkhs.representer import minimize
from kernelcheck.rkhs.svm_forms import svm_forms

__all__ = [
    "Function",
    "cross_covariance",
    "exact_features",
    "fourier_features",
    "function_of",
    "mean_embedding",
    "mercer",
    "minimize",
    "nystrom_features",
    "svm_forms",
]
