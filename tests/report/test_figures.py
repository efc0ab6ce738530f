import io

import pytest

from sidelight import InputError, Result
from tests.report import made_up


def test_prevalence_draws_the_shares_and_their_intervals():
    (axes,) = Result(made_up.comparison()).plot_prevalence("summer-1").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["winter", "summer"]
    assert [bar.get_width() for bar in axes.patches] == [0.02, 0.4]
    assert axes.collections[0].get_segments()[1][:, 0] == pytest.approx([0.32, 0.48])


def test_timelines_follow_the_order_of_the_groups():
    result = Result(made_up.comparison(("9", "10", "11"), ordered=True))
    (axes,) = result.plot_timelines(result.patterns[1]).axes
    assert axes.lines[0].get_ydata().tolist() == [0.02, 0.4, 0.02]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["9", "10", "11"]


def test_pattern_rows_show_members_alone_with_outlines():
    figure = Result(made_up.comparison()).plot_patterns("winter-1", columns=8)
    assert [len(axes.images) for axes in figure.axes] == [1] * 6 + [0] * 2
    assert figure.axes[0].patches[0].get_path().get_extents().bounds == (750, 750, 250, 250)
    brightness = figure.axes[0].images[0].get_array().mean(axis=2)
    assert brightness[12:, 8:].max() > 125 >= brightness[:11].max()  # the region, and the veil
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("plot", ["plot_patterns", "plot_prevalence", "plot_timelines"])
def test_names_are_not_read_as_mathematics(plot):
    comparison = made_up.comparison(("$\\nope$", "$_^$"), unique=1, common=0)
    figure = getattr(Result(made_up.with_patterns(comparison, name="$\\bad$")), plot)()
    file = io.StringIO()
    figure.savefig(file, format="svg")
    assert "$\\nope$" in file.getvalue()


def test_nothing_to_plot_is_said():
    with pytest.raises(InputError, match="no patterns"):
        Result(made_up.comparison(unique=0, common=0)).plot_patterns()
    with pytest.raises(InputError, match=r"no pattern 'snow'.*winter-1"):
        Result(made_up.comparison()).plot_prevalence("snow")
