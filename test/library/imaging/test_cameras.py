import cv2
import numpy as np
import pytest
from making import TYPES, bag_image, counts

from gridpatrol.errors import UsageError
from gridpatrol.imaging import palettes
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.imaging.messages import read_message
from gridpatrol_sim.bay import render_bay

SCENE = render_bay().celsius
KELVIN = SCENE + 273.15
PHOTO = np.kron(np.random.default_rng(0).integers(30, 250, (6, 8, 3)), np.ones((16, 16, 1))).astype(np.uint8)


@pytest.mark.parametrize(
    ("settings", "raw", "step"),
    [
        *(({"camera": name}, KELVIN * 100, 0.01) for name in ("centikelvin", "lepton", "boson", "flir_a70", "gazebo")),
        ({"camera": "flir_ax5"}, KELVIN / 0.04 + 0xC000, 0.04),
        ({"camera": "flir_ax5_low"}, KELVIN / 0.4, 0.4),
        ({"camera": "optris"}, SCENE * 10 + 1000, 0.1),
        ({"camera": "spot"}, KELVIN * 10, 0.1),
        ({"scale": 0.02, "offset": -50}, (SCENE + 50) * 50, 0.02),
    ],
)
def test_presets(settings, raw, step):
    frame = Camera(CameraSettings(**settings)).frame("x", raw.round().astype(np.uint16))
    assert np.abs(frame.pixels - SCENE).max() < step


@pytest.mark.parametrize(("preset", "values"), [(None, SCENE), ("centikelvin", SCENE), ("kelvin", KELVIN)])
def test_floats(preset, values):
    assert np.allclose(Camera(preset).frame("x", values).pixels, SCENE, atol=1e-3)


@pytest.mark.parametrize(
    ("preset", "pixels", "cause"),
    [
        (None, counts(SCENE), "name the camera's preset"),
        ("centikelvin", (KELVIN * 10).astype(np.uint16), "no possible temperature"),
        ("centikelvin", (KELVIN * 10).astype(np.uint16), "'spot'"),
        ("spot", counts(SCENE), "'centikelvin'"),
        ("centikelvin", (KELVIN / 0.04).astype(np.uint16), "'flir_ax5'"),
        ("centikelvin", counts(SCENE).byteswap(), "swapped"),
        ("celsius", KELVIN, "kelvin"),
        ("agc", counts(SCENE), "no temperatures"),
        ("centikelvin", PHOTO, "8-bit"),
        (None, np.full((20, 20), np.nan, np.float32), "no possible temperature"),
        (None, np.zeros((20, 20), np.float32), "every pixel reads the same"),
    ],
)
def test_a_frame_without_believable_temperatures_says_why(preset, pixels, cause):
    frame = Camera(preset).frame("x", pixels)
    assert frame.status == "unmeasured"
    assert cause in frame.reason


def test_a_leptons_telemetry_rows_are_no_fault():
    raw = np.vstack([counts(cv2.resize(SCENE, (160, 120))), np.full((2, 160), 58715, np.uint16)])
    assert Camera("centikelvin").frame("x", raw).pixels.max() < 120


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("encoding", "code"), [("mono16", "u2"), ("16UC1", "u2"), ("32FC1", "f4")])
def test_thermal_encodings(encoding, code, order, padding):
    pixels = (SCENE if code == "f4" else counts(SCENE)).astype(order + code)
    frame = read_message("x", bag_image(pixels, encoding, padding=padding), Camera("centikelvin"))
    assert np.abs(frame.pixels - SCENE).max() < 0.01


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_keep_their_colours(pattern):
    mosaic = np.zeros(PHOTO.shape[:2], np.uint8)
    for index, letter in enumerate(pattern):
        cells = np.s_[index // 2 :: 2, index % 2 :: 2]
        mosaic[cells] = PHOTO[..., "bgr".index(letter)][cells]
    frame = read_message("x", bag_image(mosaic, f"bayer_{pattern}8"), Camera("visible"))
    assert np.array_equal(frame.pixels[8::16, 8::16], PHOTO[8::16, 8::16])


@pytest.mark.parametrize(("encoding", "pixels"), [("bgr8", PHOTO), ("rgb8", PHOTO[..., ::-1])])
def test_colour_encodings(encoding, pixels):
    assert np.array_equal(read_message("x", bag_image(pixels, encoding, padding=5), Camera("visible")).pixels, PHOTO)


def test_compressed_images():
    def read(suffix, pixels, form, prefix=b""):
        data = np.frombuffer(prefix + cv2.imencode(suffix, pixels)[1].tobytes(), np.uint8)
        message = TYPES.types["sensor_msgs/msg/CompressedImage"](header=None, format=form, data=data)
        return read_message("x", message, Camera("centikelvin"))

    assert np.abs(read(".png", counts(SCENE), "mono16; png compressed").pixels - SCENE).max() < 0.01
    assert np.abs(read(".png", counts(SCENE), "16UC1; compressedDepth png", bytes(12)).pixels - SCENE).max() < 0.01
    assert read(".jpg", PHOTO, "jpeg").status == "unmeasured"


@pytest.mark.parametrize("change", [{"height": 300}, {"step": 700}, {"encoding": "nv24"}, {"width": 0}])
def test_a_malformed_message_is_unreadable(change):
    message = bag_image(counts(SCENE), "mono16")
    vars(message).update(change)
    assert read_message("x", message, Camera("centikelvin")).status == "unreadable"


@pytest.mark.parametrize("name", ["iron", "rainbow", "rainbow_hc", "jet", "white_hot", "black_hot", "inferno"])
def test_false_colour_with_its_palette_and_range(name):
    picture = palettes.known()[name].paint((SCENE / 130 * 255).clip(0, 255).round().astype(np.uint8))
    frame = Camera(CameraSettings(palette=name, range_min=0, range_max=130)).frame("x", picture)
    assert np.abs(frame.pixels - SCENE).max() < 3


def test_a_palette_from_a_picture_of_its_bar(tmp_path):
    cv2.imwrite(str(tmp_path / "bar.png"), np.repeat(palettes.known()["turbo"].colours[::-1, None], 12, axis=1))
    assert np.array_equal(palettes.load(str(tmp_path / "bar.png")).colours, palettes.known()["turbo"].colours)


def test_the_wrong_palette_is_refused():
    picture = palettes.known()["jet"].paint(np.tile(np.arange(60, 190, dtype=np.uint8), (20, 1)))
    assert (
        "not of the palette"
        in Camera(CameraSettings(palette="iron", range_min=0, range_max=9)).frame("x", picture).reason
    )


def test_photos_that_cannot_be_judged():
    camera = Camera("visible")
    assert camera.frame("x", PHOTO).status == "ok"
    assert "dark" in camera.frame("x", PHOTO // 10).reason
    assert "blurred" in camera.frame("x", cv2.GaussianBlur(PHOTO, (0, 0), 5)).reason
    assert "covered" in camera.frame("x", np.full_like(PHOTO, 200)).reason
    assert "thermal" in camera.frame("x", counts(SCENE)).reason


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"'centikelvn'.*centikelvin"):
        Camera("centikelvn")
