"""What a paper asks of a figure: marks, colours, ranges, sizes and names."""

import pytest
from made_results import MIB, matrix, results
from pictures import Png, Svg, channels


@pytest.fixture
def svg(gputopo, tmp_path):
    def run(*words):
        gputopo("report", *words, "-o", tmp_path / "figure.svg")
        return Svg(tmp_path / "figure.svg")

    return run


@pytest.fixture
def dgx1(fixtures):
    """A node whose link 5-6 is slow."""
    return fixtures / "pairs-synthetic-dgx1.csv", "-t", "dgx1-v100"


@pytest.fixture
def square(tmp_path):
    return results(tmp_path / "square.json", matrix(2, lambda i, j: [[1, 10], [10, 100]][i][j]))


@pytest.fixture
def sweep(tmp_path):
    path = tmp_path / "osu_bw.txt"
    rows = "".join(f"{4**k} {10**k}.00\n" for k in range(1, 6))
    path.write_text("# OSU MPI Bandwidth Test v7.3\n# Size Bandwidth (MB/s)\n" + rows)
    return path


def test_just_the_blamed_cells_are_marked_in_every_output(gputopo, svg, dgx1, tmp_path):
    figure = svg(*dgx1)
    assert figure.framed() == [first + cell for first in (0, 64) for cell in (46, 53)]
    assert "Slow: link 5-6" in figure.words
    text = gputopo("report", *dgx1).stdout
    assert text.count("!47%") == 2 and text.count("!") == 5
    [found] = gputopo.json("report", *dgx1)["matrices"]
    assert [tuple(cell.values()) for cell in found["slow"]] == [
        (5, 6, "link 5-6"),
        (6, 5, "link 5-6"),
    ]
    gputopo("report", *dgx1, "-o", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("&#10;Slow: link 5-6") == 4


def test_a_cell_stays_marked_when_its_yardstick_is_not_drawn(gputopo, tmp_path):
    peer = matrix(2, lambda *_: 2, name="direct", bytes=64 * MIB, peer_access=True)
    staged = matrix(2, lambda *_: 10, name="staged", bytes=64 * MIB, peer_access=False)
    path = results(tmp_path / "r.json", staged, peer)
    [found] = gputopo.json("report", path, "--only", "direct")["matrices"]
    assert [cell["text"] for cell in found["slow"]] == ["peer access"] * 2


def test_no_share_has_a_warm_colour(svg, dgx1):
    fills = [channels(cell.get("fill")) for cell in svg(*dgx1, "--view", "share").cells]
    assert len(fills) == 64 and all(blue > red for red, _, blue in fills)


@pytest.mark.parametrize(
    ("flags", "greys"),
    [
        ("", [255, 150, 0]),
        ("--range 10:100", [255, 255, 0]),
        ("--range 0:20", [249, 150, 0]),
        ("--range 1:19 --scale linear", [255, 150, 0]),
    ],
)
def test_colours_range_and_scale_place_each_value(svg, square, flags, greys):
    figure = svg(square, "--colours", "greys", *flags.split())
    fills = [channels(figure.cells[index].get("fill")) for index in (0, 1, 3)]
    assert fills == [(grey,) * 3 for grey in greys]


def test_the_range_of_the_share_view_is_in_percent(svg, dgx1):
    figure = svg(*dgx1, "--view", "share", "--range", "60:80", "--colours", "greys")
    assert {cell.get("fill") for cell in figure.cells} == {"#ffffff", "#000000"}


def test_a_chart_takes_a_logarithmic_axis_and_a_range(gputopo, svg, sweep):
    def heights(*flags):
        lines = svg(sweep, *flags).all("polyline")
        curve = max((line.get("points").split() for line in lines), key=len)
        return [float(point.split(",")[1]) for point in curve]

    first, second, *_, last = heights("--scale", "log")
    assert first - last == pytest.approx(4 * (first - second), abs=0.1)
    assert len(heights("--range", "0:50")) == 4
    assert "leave out 1 point" in gputopo("report", sweep, "--range", "0:50").stderr


def test_a_picture_has_the_size_that_is_asked(gputopo, svg, dgx1, tmp_path):
    wide, narrow = svg(*dgx1, "--size", "7"), svg(*dgx1, "--size", "88.9mm")
    assert (wide.width, narrow.width) == pytest.approx((504, 252))
    assert wide.cells[0].get("y") == wide.cells[64].get("y")
    assert float(narrow.cells[64].get("y")) > float(narrow.cells[63].get("y"))
    gputopo("report", *dgx1, "--size", "3x5", "-o", tmp_path / "figure.png")
    image = Png(tmp_path / "figure.png")
    assert (image.width, image.height) == (900, 1500)


def test_files_devices_and_panels_are_named_apart(svg, square):
    names = "--file-label", "MI250,A100", "--device-kind", "GCD,GPU", "--label", "x,y"
    texts = [text.text for text in svg(square, square, *names, "--panel-title", "(a), b").texts]
    assert texts[0] == "Bandwidth of MI250 and A100, in GB/s"
    assert {"Source GCD", "Source GPU", "x", "y", "(a), b"} <= set(texts)
    assert [text for text in texts if "Measured" in text][0].startswith("Measured: A100")


def test_labels_that_fit_only_the_files_name_them(svg, square):
    assert "of a and b and c" in svg(square, square, square, "--label", "a,b,c").words


def test_a_caption_has_only_what_is_known_and_a_bare_figure_has_none(gputopo, svg, dgx1):
    assert "csv:" not in gputopo("report", dgx1[0]).stdout
    assert "csv: peaks of dgx1-v100 in GB/s." in svg(*dgx1).words
    assert "dgx1" not in svg(*dgx1, "--bare").words


@pytest.mark.parametrize("how", [{}, {"bidirectional": True}, {"diagonal_counts_twice": True}])
def test_the_diagonal_can_be_held_against_the_whole_memory(gputopo, tmp_path, how):
    words = results(tmp_path / "r.json", matrix(**how)), "-t", "mi250", "--diagonal", "memory"
    assert gputopo.json("report", *words)["matrices"][0]["peak"][0][:2] == [1600, 200]
    caption = " ".join(gputopo("report", *words).stdout.split())
    assert "share of the whole memory" in caption and "half" not in caption


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--colours jet", "viridis"),
        ("--range 5", "LOW:HIGH"),
        ("--range 5:5", "higher"),
        ("--range 0:5 --scale log", "cannot reach 0"),
        ("--size 7x", "7x3"),
        ("--size 800x600", "800 inches"),
        ("--panel-title a --panel-title b --panel-title c", "3 panel titles for 2 panels"),
        ("--file-label a", "1 file label cannot name 2 files"),
        ("--device-kind a,b,c", "3 device kinds for 2 files"),
        ("--label MI250,A100 --label GCD", "--file-label"),
    ],
)
def test_a_style_that_cannot_be_drawn_is_refused(gputopo, square, flags, cause):
    assert cause in gputopo.refusal("report", square, square, *flags.split())
