import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from unspeck.report.page import BATCH_PICTURE_BYTES, FILES_IN_DETAIL, Entry, Page
from unspeck.report.review import crop_side_for

RAMP = np.add.outer(np.arange(40), np.arange(60))


def test_eight_bits_are_shown_as_they_are(review):
    after = RAMP.astype(np.uint8)
    before = after.copy()
    before[3, 4], before[5, 6] = 255, 0
    result = review(before, after)
    (view,) = result.views
    assert np.array_equal(view.before, before)
    assert np.array_equal(view.after, after)
    assert np.argwhere(view.flags).tolist() == [[3, 4], [5, 6]]
    removed = np.asarray(view.removed)
    assert (removed[3, 4], removed[0, 0], removed[5, 6] < 128) == (255, 128, True)
    assert result.change == pytest.approx(np.sqrt((248**2 + 11**2) / RAMP.size) / 255)
    assert result.flagged == 2 / RAMP.size
    assert np.array_equal(result.histogram.before, np.bincount(before.ravel()))


@pytest.mark.parametrize("after", [(RAMP * 10 + 1000).astype(np.uint16), (RAMP * 1e-9 - 1e-8).astype(">f4")])
def test_both_sides_of_deep_data_get_one_stretch_that_impulses_do_not_move(review, after):
    before, hot = after.copy(), RAMP % 10 == 0
    before[hot] = 60000
    result = review(before, after, values=(60000,))
    shown_before, shown_after = np.asarray(result.views[0].before), np.asarray(result.views[0].after)
    assert np.array_equal(shown_before[~hot], shown_after[~hot])
    assert np.abs(shown_after - RAMP * 255 / RAMP.max()).max() < 15
    assert (shown_before[hot] == 255).all()
    assert 0.9 < result.histogram.position(60000) <= 1


def test_nodata_has_no_say(review):
    pixels = np.where(RAMP < 30, -9999, RAMP).astype(np.int16)
    result = review(pixels, pixels, nodata=-9999)
    assert result.black >= 30
    assert result.histogram.before.sum() == (RAMP >= 30).sum()


def test_a_stack_shows_its_most_changed_plane_upright(review):
    after = np.broadcast_to(RAMP.astype(np.uint8)[..., None], (3, 40, 60, 2))
    before = after.copy()
    before[0, 9, 9, 0], before[1, 0, 0, 1] = 30, 255
    result = review(before, after, channel_axis=-1, orientation=6)
    assert result.subject == "40×60, uint8; most changed: frame 2 of 3, channel 2 of 2"
    assert np.argwhere(result.views[0].flags).tolist() == [[0, 39]]


def test_a_large_picture_is_reduced_with_every_flag_and_cropped_where_it_matters(review):
    after = np.zeros((1100, 1000), np.uint8)
    after[:50, 900::2] = 200
    before = after.copy()
    before[1099, 1] = 255
    overview, changed, detailed = review(before, after, crop_side=100).views
    assert (overview.before.size, np.argwhere(overview.flags).tolist()) == ((167, 184), [[183, 0]])
    assert changed.title.endswith("x 0, y 1000")
    assert np.array_equal(changed.before, before[1000:, :100])
    assert np.array_equal(detailed.after, after[:100, 900:])


@pytest.mark.filterwarnings("error")
@given(data=st.data())
def test_any_numbers_make_a_page_that_counts_every_finite_sample(review, data):
    dtype = data.draw(st.sampled_from(["bool", "u1", "i1", ">u2", "i4", "i8", "u8", "f2", "f4"]))
    shape = (*data.draw(arrays.array_shapes(min_dims=2, max_dims=2)), data.draw(st.sampled_from([1, 3, 4])))
    before, after = (data.draw(arrays.arrays(dtype, shape)) for _ in range(2))
    result = review(before, after, channel_axis=-1, cmyk=shape[-1] == 4, crop_side=2)
    assert result.histogram.after.sum() == (np.isfinite(before) & np.isfinite(after)).sum()
    page = Page()
    page.add(Entry("a", "written", (), 0.5, result))
    assert b"nan" not in page.html().partition(b'class="findings"')[2]


def test_a_thousand_files_that_do_not_compress_stay_under_20_mb(review):
    side = 2 * crop_side_for(1000)
    before, after = np.random.default_rng(0).integers(0, 256, (2, side, side, 3), np.uint8)
    noise, page = review(before, after, channel_axis=-1), Page()
    for number in range(1000):
        page.add(Entry(f"{'folder/' * 30}{number}.png", "written", ("A note. " * 20,), 1.0, noise))
    assert BATCH_PICTURE_BYTES / 2 < len(page.html()) < 20e6


def test_the_most_changed_files_get_the_detail_in_whatever_order_they_come(review):
    flat, page = np.zeros((2, 2), np.uint8), Page()
    for amount in np.random.default_rng(0).permutation(30).tolist():
        page.add(Entry(f"by {amount}", "written", (), 1.0, review(flat + amount, flat)))
    headings = [part.partition("<")[0] for part in page.html().decode().split("<h2>")[1:]]
    assert headings == [f"by {amount}" for amount in range(29, 29 - FILES_IN_DETAIL, -1)]
