import numpy as np
import pytest

from unspeck.frames import PATCHES, one_in


@pytest.mark.parametrize("group", [2, 4])
def test_a_thinned_survey_is_even_and_keeps_to_no_columns(group):
    chosen = one_in(group, PATCHES)
    assert (chosen.reshape(-1, group).sum(1) == 1).all()
    odd_columns = np.flatnonzero(chosen) % 2
    assert 0.4 < odd_columns.mean() < 0.6
