import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
import yaml
from making import bag_image, counts, lines, write_bag
from PIL import Image

from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.imaging.sources import Recording, TopicSettings
from gridpatrol.imaging.video import public_name

GRID = np.random.default_rng(1).uniform(-5, 60, (12, 16)).round(2).astype(np.float32)


def read(path, camera=None):
    (frame,) = Recording([path], Camera(camera))
    return frame


def table(grid=GRID, between=",", point=".", before="", after="", unit=""):
    return "".join(
        before + between.join(f"{v:.2f}".replace(".", point) + unit for v in row) + after + "\n" for row in grid
    )


NUMBERED = "," + ",".join(map(str, range(16))) + "\n" + "".join(f"{n},{row}\n" for n, row in enumerate(table().split()))
TABLES = {
    "plain": table().encode(),
    "byte-order mark and CRLF": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons and decimal commas": table(between=";", point=",", after=";").encode(),
    "tabs": table(between="\t", point=",").encode(),
    "spaces": table(between="  ", point=",").encode(),
    "quoted decimal commas": table(between='","', point=",", before='"', after='"').encode(),
    "title": ("File:,bay 1.jpg\nEmissivity,0.95\n\nFrame 1" + table(before=",") + "\nEnd\n").encode(),
    "row and column numbers": NUMBERED.encode(),
    "fahrenheit": ("Temperature [°F]\n" + table(GRID * 1.8 + 32)).encode(),
    "fahrenheit from Windows": ("Temperatur in °F\n" + table(GRID * 1.8 + 32)).encode("cp1252"),
    "Excel's Unicode text": ("Temperatur in °F\r\n" + table(GRID * 1.8 + 32, "\t", ",")).encode("utf-16"),
    "kelvin": ("Air: 20 °C\nUnit: K\n" + table(GRID + 273.15)).encode(),
    "a unit in each cell": table(GRID * 1.8 + 32, unit=" °F").encode(),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(tmp_path, form):
    (tmp_path / "Ячейка 1.CSV").write_bytes(TABLES[form])
    assert np.allclose(read(tmp_path).pixels, GRID, atol=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table(abs(GRID) / 50 + 20, point=",").encode(), "commas seem to mark both"),
        ((table() + "1.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0,9.0\n").encode(), "line 13 has 9 values"),
        ((table() + "Frame 2\n" + table()).encode(), "line 13 breaks"),
        (table().replace(f"{GRID[3, 5]:.2f}", "hot").encode(), "line 4: 'hot'"),
        (("Air 20 °C, scale in °F\n" + table()).encode(), "several units"),
        (b"1,2,3\0\0" * 99, "not text"),
        (b"notes on the visit\n", "no grid"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    assert cause in read(tmp_path).reason


def test_sixteen_bit_and_float_images(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), counts(GRID))
    cv2.imwrite(str(tmp_path / "b.tif"), counts(GRID))
    tifffile.imwrite(tmp_path / "c.tiff", counts(GRID), byteorder=">")
    tifffile.imwrite(tmp_path / "d.tif", GRID.astype(np.float64))
    tifffile.imwrite(tmp_path / "e.tif", GRID + 273.15, description="unit: K")
    tifffile.imwrite(tmp_path / "f.tif", np.stack([GRID, GRID]), photometric="minisblack")
    frames = list(Recording([tmp_path], Camera("centikelvin")))
    assert [np.allclose(frame.pixels, GRID, atol=0.01) for frame in frames] == [True] * 7


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (60, 40)).save(tmp_path / "a.JPG", exif=exif)
    assert read(tmp_path, "visible").pixels.shape == (60, 40, 3)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_cut_off_image_is_unreadable(tmp_path, suffix):
    data = cv2.imencode(suffix, np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8))[1].tobytes()
    for number, length in enumerate((0, 6, 40, len(data) // 2)):
        (tmp_path / f"{number}{suffix}").write_bytes(data[:length])
    assert [frame.status for frame in Recording([tmp_path], Camera())] == ["unreadable"] * 4


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    data = cv2.imencode(".png", counts(GRID))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", 30000, 30000) + data[24:29]
    (tmp_path / "a.png").write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    assert "limit" in read(tmp_path).reason


def test_folders_are_read_in_natural_order_without_our_own_output(tmp_path):
    for name in ("f10.csv", "f2.csv", "sub/f1.csv", ".hidden.csv", "out/f3.csv", "out/results.jsonl", "notes.pdf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(table())
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    sources = [frame.source for frame in Recording([tmp_path], Camera())]
    assert sources == [str(tmp_path / name) for name in ("f2.csv", "f10.csv", "sub/f1.csv")]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_bags_as_folders_and_as_single_files(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", [("/ir", bag_image(counts(GRID + n), "mono16")) for n in range(3)], storage)
    for path in (bag, next(path for path in bag.iterdir() if path.suffix != ".yaml")):
        peaks = [frame.pixels.max() - GRID.max() for frame in Recording([path], Camera("centikelvin"))]
        assert peaks == pytest.approx([0, 1, 2], abs=0.01)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
def test_compressed_bags(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "bag", [("/ir", bag_image(GRID + n, "32FC1")) for n in range(2)], storage, compression)
    assert [frame.pixels.max() - GRID.max() for frame in Recording([bag], Camera())] == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_split_over_files_is_read_in_order_with_or_without_its_metadata(tmp_path, storage):
    (bag := tmp_path / "bag").mkdir()
    for number in range(11):
        part = write_bag(tmp_path / f"bag_{number}", [("/ir", bag_image(GRID + number, "32FC1"))], storage)
        file = next(part.glob("bag_*"))
        file.rename(bag / file.name)
    described = yaml.safe_load((part / "metadata.yaml").read_text())
    whole = described["rosbag2_bagfile_information"]
    whole["relative_file_paths"] = [f"bag_{number}{file.suffix}" for number in range(11)]
    whole["message_count"] = whole["topics_with_message_count"][0]["message_count"] = 11

    def offsets():
        return [round(frame.pixels.max() - GRID.max()) for frame in Recording([bag], Camera())]

    assert offsets() == list(range(11))
    (bag / "metadata.yaml").write_text(yaml.safe_dump(described))
    assert offsets() == list(range(11))


def test_broken_and_huge_files_do_not_stop_a_batch(tmp_path, command):
    (tmp_path / "a.png").touch()
    (tmp_path / "b.png").write_bytes(cv2.imencode(".png", counts(GRID))[1].tobytes()[:99])
    with (tmp_path / "c.csv").open("w") as sparse:
        sparse.truncate(200_000_000)
    (tmp_path / "d.csv").write_text(table())
    status, printed, _ = command("inspect", tmp_path, "--json")
    assert (status, [line["status"] for line in lines(printed)]) == (1, ["unreadable"] * 3 + ["ok"])
    assert "limit of 100 MB" in lines(printed)[2]["reason"]


def test_a_bag_with_two_topics_needs_one_named(tmp_path):
    bag = write_bag(tmp_path / "bag", [(topic, bag_image(GRID, "32FC1")) for topic in ("/a", "/b", "/b")])
    with pytest.raises(UsageError, match="/a, /b"):
        Recording([bag], Camera())
    with pytest.raises(UsageError, match="no images on /c"):
        Recording([bag], Camera(), TopicSettings(thermal_topic="/c"))
    assert len(list(Recording([bag], Camera(), TopicSettings(thermal_topic="b")))) == 2


def test_a_cut_off_bag_is_unreadable(tmp_path):
    file = write_bag(tmp_path / "bag", [("/a", bag_image(GRID, "32FC1"))]) / "bag.mcap"
    file.write_bytes(file.read_bytes()[:500])
    assert read(tmp_path / "bag").status == "unreadable"


def test_a_video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
    for level in (50, 100, 150):
        writer.write(np.full((48, 64, 3), level, np.uint8))
    writer.release()
    (tmp_path / "b.mp4").write_bytes(b"no video")
    *frames, broken = Recording([tmp_path], Camera("visible"))
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([50, 100, 150], abs=3)
    assert broken.status == "unreadable"


def test_a_sixteen_bit_video_keeps_its_temperatures(tmp_path):
    options = [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U, cv2.VIDEOWRITER_PROP_IS_COLOR, 0]
    writer = cv2.VideoWriter(
        str(tmp_path / "a.mkv"), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 9, (16, 12), options
    )
    writer.write(counts(GRID))
    writer.release()
    assert np.allclose(read(tmp_path, "centikelvin").pixels, GRID, atol=0.01)


def test_a_streams_name_holds_no_secret():
    assert public_name("rtsp://admin:p@ss/w?rd@127.0.0.1:554/ir?token=1") == "rtsp://127.0.0.1:554/ir"


def test_a_flir_jpeg_agrees_with_the_makers_export(data):
    ours, theirs = (read(data / "radiometric" / name).pixels for name in ("e40bx.jpg", "e40bx_flir_tools.csv"))
    assert np.abs(ours - theirs).max() < 0.15
    assert read(data / "radiometric/sc660.jpg").pixels[:5, 0] == pytest.approx([23.7, 23.6, 23.6, 23.6, 23.7], abs=0.1)


def test_every_radiometric_sample_gives_temperatures_or_names_dji(data):
    for frame in Recording([data / "radiometric"], Camera()):
        if "dji" in frame.source:
            assert (frame.status, "DJI" in frame.reason) == ("unmeasured", True)
        else:
            assert frame.has_temperatures, frame.source
            assert np.median(np.abs(np.diff(frame.pixels))) < 0.5, frame.source


def test_radiometric_settings_change_the_reading(data):
    def peak(**settings):
        return read(data / "radiometric/t640_fuses.jpg", CameraSettings(**settings)).pixels.max()

    assert peak(emissivity=0.5) > peak() + 20
    assert peak(distance=100) > peak() + 2
    assert peak(emissivity=0.5, reflected=40) < peak(emissivity=0.5) - 5
