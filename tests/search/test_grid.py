from itertools import product

import pytest

from tests.search.problems import AXES, make_space, make_strategy, run
from waac_cli.errors import InputError


def test_one_iteration_tries_the_whole_pool_at_every_point():
    trace = run(make_strategy("none", make_space()))
    (subsets,), (values,) = trace.subsets, trace.values
    assert subsets.all()
    assert list(map(tuple, values)) == list(product(*AXES))


def test_a_limit_below_the_pool_is_refused():
    with pytest.raises(InputError, match="max_descriptors is 5, but method 'none' uses all 30"):
        make_strategy("none", make_space(limit=5))
