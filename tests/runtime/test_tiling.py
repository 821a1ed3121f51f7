import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unspeck.runtime.tiling import cut_frame


@given(
    rows=st.integers(1, 300),
    columns=st.integers(1, 300),
    count=st.integers(1, 30),
    halo=st.integers(0, 80),
    alignment=st.sampled_from([1, 4, 8]),
)
def test_cuts_cover_the_frame_once_with_their_halo(rows, columns, count, halo, alignment):
    frame = np.arange(rows * columns).reshape(rows, columns)
    covered = np.zeros_like(frame)
    for cut in cut_frame(rows, columns, count, halo, alignment):
        np.testing.assert_array_equal(frame[cut.read][cut.crop], frame[cut.paste])
        covered[cut.paste] += 1
        for read, paste, size in zip(cut.read, cut.paste, frame.shape, strict=True):
            assert read.start % alignment == 0
            assert read.start <= max(paste.start - halo, 0)
            assert read.stop >= min(paste.stop + halo, size)
    assert (covered == 1).all()
