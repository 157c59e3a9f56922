import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import kernelcheck as kc


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [kc.KernelRidge, kc.SVC])
def test_the_checks_of_scikit_learn_pass(estimator):
    results = check_estimator(estimator(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("estimator", "kernel"),
    [
        (kc.SVC, kc.Kernel("exp(-norm(x-y)/l)", params=["l > 0"]).bind(l=1)),
        (kc.KernelRidge, "exp(-norm(x-y)**2/l**2)"),
        (kc.KernelRidge, None),
    ],
)
def test_a_grid_search_reaches_the_kernel_through_a_pipeline(estimator, kernel):
    X, y = load_wine(return_X_y=True)
    name = estimator.__name__.lower() + "__kernel__l"
    pipeline = make_pipeline(StandardScaler(), estimator(kernel))
    search = GridSearchCV(
        pipeline, {name: [0.01, 5]}, cv=KFold(2, shuffle=True, random_state=0)
    ).fit(X[::2], y[::2] == 1)
    assert search.best_params_ == {name: 5}
    assert search.best_estimator_.get_params()[name] == 5
    assert pipeline[-1].kernel is kernel
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_a_misspelt_parameter_of_the_kernel_is_an_error():
    with pytest.raises(kc.KernelcheckError, match="no parameter 'length'"):
        kc.SVC().set_params(kernel__length=2)
