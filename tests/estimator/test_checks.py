"""scikit-learn's own checks, none of them expected to fail."""

import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

from waac_cli import WAACClassifier, WAACRegressor, WAACSelector

SMALL = {"ants": 8, "iterations": 3, "repeats": 1, "n_jobs": 1}


@parametrize_with_checks(
    [
        WAACRegressor(**SMALL),
        WAACClassifier(**SMALL),
        WAACSelector(**SMALL),
        WAACSelector(
            Ridge(),
            scoring="neg_max_error",
            validation="holdout",
            **SMALL | {"ants": 2, "iterations": 1},
        ),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_checks_of_column_names():
    for kind in (WAACRegressor, WAACClassifier, WAACSelector):
        check_dataframe_column_names_consistency(kind.__name__, kind(**SMALL))
    check_transformer_get_feature_names_out_pandas("WAACSelector", WAACSelector(**SMALL))
    check_set_output_transform_pandas("WAACSelector", WAACSelector(**SMALL))
