"""The pictures that `report` writes, read back as a viewer would."""

import itertools
import math
import re
import shutil
import struct
import subprocess
import xml.etree.ElementTree as ET

import pytest
from made_results import matrix, results
from pictures import PIXELS_PER_POINT, Png, Svg, box_of, channels, luminance


@pytest.fixture
def pairs(tmp_path):
    """`pairs(n, rate)` writes an OSU pair CSV. A pair whose rate is None is left out."""
    numbers = itertools.count()

    def write(count, rate=lambda i, j: 11.5 + i + 2 * j):
        path = tmp_path / f"pairs{next(numbers)}.csv"
        rates = {pair: rate(*pair) for pair in itertools.product(range(count), repeat=2)}
        lines = [f"{i},{j},4194304,{gbps * 1000}" for (i, j), gbps in rates.items() if gbps]
        path.write_text("\n".join(["GPU 1,GPU 2,Message Size / Byte,Bandwidth / MB/s", *lines]))
        return path

    return write


@pytest.fixture
def draw(gputopo, tmp_path):
    def run(extension, *words, **options):
        path = tmp_path / f"figure.{extension}"
        gputopo("report", *words, "-o", path, **options)
        return {"svg": Svg, "png": Png}.get(extension, lambda same: same)(path)

    return run


def poppler(tool, *words):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    return subprocess.check_output([tool, *words], text=True)


@pytest.mark.parametrize("count", [2, 16, 72])
def test_each_pair_is_a_square_with_its_value(draw, pairs, count):
    figure = draw("svg", pairs(count, lambda i, j: 77.7 if (i, j) == (0, 1) else 22.2))
    assert len(figure.cells) == count * count
    assert figure.words.split().count("22.2") == count * count - 1
    in_reading_order = sorted(figure.cells, key=lambda cell: box_of(cell)[1::-1])
    assert [text.text for text in figure.texts_in(in_reading_order[1])] == ["77.7"]


def test_lightness_rises_with_the_value_and_text_stands_out(draw, pairs):
    figure = draw("svg", pairs(8, lambda i, j: 1.1 ** (8 * i + j)))
    lightness = [luminance(cell.get("fill")) for cell in figure.cells]
    assert len(set(lightness)) == 64 and lightness == sorted(lightness)
    for cell, behind in zip(figure.cells, lightness, strict=True):
        (text,) = figure.texts_in(cell)
        darker, lighter = sorted([behind, luminance(text.get("fill"))])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5


def test_the_colour_bar_is_logarithmic_and_matches_the_cells(draw, pairs):
    words = [pairs(2, lambda i, j: [[1, 10], [100, 1000]][i][j])]
    figure, image = draw("svg", *words), draw("png", *words)
    right = max(box_of(cell)[0] + box_of(cell)[2] for cell in figure.cells)
    marks = [line.get("points").split() for line in figure.all("polyline")]
    marks = [tuple(map(float, points[0].split(","))) for points in marks if len(points) == 2]
    labels = [t for t in figure.texts if float(t.get("x")) > right and t.text.isdigit()]
    ticks = {int(label.text): mark for label, mark in zip(labels, marks, strict=True)}
    decade = ticks[1][1] - ticks[10][1]
    for value, (_, y) in ticks.items():
        assert ticks[1][1] - y == pytest.approx(decade * math.log10(value), abs=0.05)
    for value, cell in zip([10, 100], figure.cells[1:3], strict=True):
        x, y = ticks[value]
        assert image.at(x - 3, y) == pytest.approx(channels(cell.get("fill")), abs=4)
    assert "GB/s" in figure.words


def test_machines_of_different_sizes_stand_side_by_side_on_one_scale(draw, pairs):
    small = pairs(2, lambda i, j: 44.4 if i + j == 0 else 11.1)
    large = pairs(4, lambda i, j: 44.4 if i + j == 0 else 300)
    figure = draw("svg", small, large)
    first, second = figure.fills_of("44.4")
    assert first == second
    assert figure.cells[0].get("y") == figure.cells[4].get("y")
    assert sum(box_of(figure.cells[3])[::2]) < box_of(figure.cells[4])[0]


def test_a_missing_pair_is_grey_and_has_no_number(draw, pairs):
    figure = draw("svg", pairs(3, lambda i, j: None if (i, j) == (1, 2) else 20 + i))
    missing = figure.cells[5]
    assert len(set(channels(missing.get("fill")))) == 1
    assert not any(re.search(r"\d", text.text) for text in figure.texts_in(missing))
    assert "No value" in figure.words
    assert "No value" not in draw("svg", pairs(3)).words


def test_a_failed_pair_is_crossed_in_red_and_says_why(draw, tmp_path):
    cells = matrix(2, lambda i, j: {"outcome": "hung"} if (i, j) == (0, 1) else 20)
    figure = draw("svg", results(tmp_path / "node.json", cells))
    assert [text.text for text in figure.texts_in(figure.cells[1])] == ["hung"]
    x, y, side, _ = box_of(figure.cells[1])
    image = draw("png", tmp_path / "node.json")
    for across, down in itertools.product([0.15, 0.85], repeat=2):
        red, green, blue = image.at(x + across * side, y + down * side)
        assert red > 4 * max(green, blue)
    assert "Failed" in figure.words and "No value" not in figure.words


def test_a_change_is_orange_for_a_fall_and_blue_for_a_rise(draw, pairs):
    before, after = pairs(2, lambda i, j: 20), pairs(2, lambda i, j: [[20, 10], [25, 20]][i][j])
    figure = draw("svg", before, after, "--view", "change")
    same, fall, rise, _ = (channels(cell.get("fill")) for cell in figure.cells[-4:])
    assert min(same) > 240 and fall[0] > fall[2] + 50 and rise[2] > rise[0] + 50


@pytest.mark.parametrize("values", [(0, 0), (1e-9, 1e4), (5, 5)])
def test_any_range_of_values_gives_a_sound_picture(draw, tmp_path, values):
    path = results(tmp_path / "node.json", matrix(2, lambda i, j: values[j]))
    figure = draw("svg", path)
    assert not re.search(r"\b(nan|inf)\b", ET.tostring(figure.root, "unicode"))
    assert len(figure.cells) == 4 and figure.height < 400


def test_the_readme_shows_the_figures_of_its_fixture(draw, fixtures):
    shown = Svg(fixtures.parents[1] / "docs" / "images" / "report.svg")
    drawn = draw("svg", fixtures / "pairs-synthetic-dgx1.csv", "-t", "dgx1-v100")
    shown_cells, drawn_cells = (
        [[text.text for text in figure.texts_in(cell)] for cell in figure.cells]
        for figure in (shown, drawn)
    )
    assert len(shown_cells) == 128 and shown_cells == drawn_cells
    assert "Synthetic data, not a real run." in shown.words
    assert shown.framed() == drawn.framed() != []


def test_the_png_is_the_same_picture_at_300_dpi(draw, pairs):
    words = [pairs(8), "-t", "dgx1-v100"]
    figure, image = draw("svg", *words), draw("png", *words)
    assert struct.unpack(">IIB", image.chunks[b"pHYs"]) == (11811, 11811, 1)
    assert image.width == pytest.approx(figure.width * PIXELS_PER_POINT, abs=1)
    assert image.height == pytest.approx(figure.height * PIXELS_PER_POINT, abs=1)
    assert len(figure.cells) == 128
    for cell in figure.cells:
        x, y, _, side = box_of(cell)
        assert image.at(x + side / 2, y + side - 3.7) == channels(cell.get("fill"))


def test_a_png_has_its_text_on_a_node_without_fonts(draw, pairs, tmp_path):
    words = [pairs(2), "--title", "Größe, скорость, 5 µs"]
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    bare = draw("png", *words, env={"FONTCONFIG_FILE": tmp_path / "fonts.conf"})
    assert bare.rows == draw("png", *words).rows
    figure = draw("svg", *words)
    x, y, side, _ = box_of(figure.cells[0])
    across = {bare.at(x + step / 4, y + side / 2) for step in range(4, int(4 * side) - 4)}
    assert channels(figure.texts_in(figure.cells[0])[0].get("fill")) in across


def test_the_pdf_is_one_page_of_real_text_with_its_font(draw, pairs):
    pdf = draw("pdf", pairs(2), "--title", "Größe и скорость")
    text = poppler("pdftotext", "-enc", "UTF-8", pdf, "-")
    assert "Größe и скорость" in text and "13.5" in text and text.count("\f") == 1
    fonts = poppler("pdffonts", pdf).splitlines()[2:]
    assert fonts and all(re.search(r"DejaVuSans .* yes +yes +yes", font) for font in fonts)


def test_long_text_stays_on_the_page_and_clear_of_other_text(draw, pairs):
    title = " ".join(f"title{i}" for i in range(40))
    labels = ",".join(f"a-very-long-host-name.cluster.example.org:device{i}" for i in range(4))
    pdf = draw("pdf", pairs(4), "--title", title, "--caption", "W" * 300, "--label", labels)
    page = poppler("pdftotext", "-bbox", pdf, "-")
    width, height = map(float, re.search(r'page width="(.+?)" height="(.+?)"', page).groups())
    found = re.findall(r'xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">(.+?)<', page)
    words = [word[4] for word in found]
    assert set(title.split()) <= set(words)
    assert sum(word.count("W") for word in words) == 300
    assert sum(word.endswith("device3") for word in words) == 2
    boxes = [tuple(map(float, word[:4])) for word in found]
    assert all(0 < a < c < width and 0 < b < d < height for a, b, c, d in boxes)
    for one, other in itertools.combinations(boxes, 2):
        assert any(one[k + 2] <= other[k] or other[k + 2] <= one[k] for k in (0, 1))


@pytest.mark.parametrize("extension", ["png", "pdf"])
def test_letters_that_no_font_has_do_not_stop_the_drawing(draw, pairs, extension):
    words = [pairs(2), "--title", "节点 \U0010fffd \ufffe \ufdd0 \udcff \x1b"]
    assert "节点" in draw("svg", *words).words
    drawn = draw(extension, *words)
    assert drawn.width > 0 if extension == "png" else drawn.read_bytes().endswith(b"%%EOF\n")


def test_markup_in_a_title_stays_text(draw, pairs):
    figure = draw("svg", pairs(2), "--title", '<b>"A" & B</b>')
    assert '<b>"A" & B</b>' in figure.words and not figure.all("b")


def test_a_sweep_has_a_logarithmic_size_axis_and_values_from_zero(draw, tmp_path):
    sweep = tmp_path / "osu_bw.txt"
    rows = "".join(f"{4**k} {k * 2000}.00\n" for k in range(1, 12))
    sweep.write_text("# OSU MPI Bandwidth Test v7.3\n# Size Bandwidth (MB/s)\n" + rows)
    figure = draw("svg", sweep)
    lines = [line.get("points").split() for line in figure.all("polyline")]
    lines = [[tuple(map(float, point.split(","))) for point in line] for line in lines]
    (curve,) = [line for line in lines if len(line) == 11]
    (axes,) = [line for line in lines if len(line) == 3]
    step, rise = curve[1][0] - curve[0][0], axes[1][1] - curve[0][1]
    assert step > 0 and rise > 0
    for k, (x, y) in enumerate(curve):
        assert (x - curve[0][0], axes[1][1] - y) == pytest.approx(
            (k * step, (k + 1) * rise), abs=0.2
        )
    (label,) = [text for text in figure.texts if text.text == "4 KiB"]
    assert float(label.get("x")) == pytest.approx(curve[5][0], abs=0.02)


def test_the_mi250_figure_gives_the_first_pair_and_its_share(draw, corpus):
    figure = draw("svg", corpus / "osu" / "pairs-mi250-4MiB.csv", "-t", "mi250")
    assert figure.texts_in(figure.cells[1])[0].text == "64.6"
    assert [text.text for text in figure.texts_in(figure.cells[65])] == ["32%", "of 200"]


def test_titles_break_at_joints_and_keep_a_size_whole(gputopo, tmp_path):
    long_name = matrix(1, name="device_to_device_bidirectional_memcpy_read_ce")
    path = results(tmp_path / "r.json", long_name, matrix(1, bytes=64 << 20))
    gputopo("report", path, "-o", tmp_path / "r.svg")
    lines = [text.text for text in Svg(tmp_path / "r.svg").texts]
    assert any(line.startswith("device_") and line.endswith("_") for line in lines)
    assert any("64 MiB" in line for line in lines)
