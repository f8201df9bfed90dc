"""`axil quantize`."""

import numpy as np
from PIL import Image

from support import assert_close, normal, parsed, reference


def classifier():
    nodes = """a = Conv(x, stem) b = Relu(a) c = Conv(b, w) d = Conv(c, narrow)
               e = GlobalAveragePool(d) y = Flatten(e)"""
    weights = {"stem": normal(48, 3, 3, 3), "w": normal(32, 48, 1, 1), "narrow": normal(8, 32, 3, 3)}
    return parsed("(float[N, 3, 8, 8] x)", nodes, weights)


def test_quantize_calibrates_on_pictures_and_arrays(cli):
    model = classifier()
    pictures = np.random.default_rng(0).integers(256, size=(17, 8, 8, 3), dtype=np.uint8)
    arrays = pictures.transpose(0, 3, 1, 2) / np.float32(255)
    (cli.folder / "photos").mkdir()
    for index, picture in enumerate(pictures[:8]):
        Image.fromarray(picture).save(cli.folder / "photos" / f"{index}.png")
    np.save(cli.folder / "more.npy", arrays[8:16])
    done = cli("quantize", cli.write("m.onnx", model), "q.onnx", "--samples", "photos", "more.npy")
    for part in "on 4 samples", "Cosine", "Top-1 agreement", "times as fast", "too few channels":
        assert part in done.stdout
    feed = {"x": arrays[16:]}
    assert_close(reference(cli.folder / "q.onnx", feed)[0], reference(model, feed)[0], 0.02)


def test_quantize_says_what_it_does_without_samples(cli):
    assert "only the weights" in cli("quantize", cli.write("m.onnx", classifier()), "q.onnx").stderr


def test_quantize_spares_the_model_and_the_samples(cli):
    cli.write("m.onnx", classifier())
    np.save(cli.folder / "x.npy", normal(8, 3, 8, 8))
    assert "replace" in cli.error("quantize", "m.onnx", "m.onnx")
    assert "replace" in cli.error("quantize", "m.onnx", "x.npy", "--samples", "x.npy")


def test_no_row_of_a_table_is_dropped_in_silence_where_the_batch_size_is_fixed(cli):
    cli.write("m.onnx", parsed("(float[1, 64] x)", "y = MatMul(x, w)", {"w": normal(64, 64)}))
    np.savetxt(cli.folder / "rows.csv", normal(16, 64), delimiter=",")
    assert "on 4 samples" in cli("quantize", "m.onnx", "q.onnx", "--samples", "rows.csv").stdout
    assert "16 runs, of which only the first is used" in cli("verify", "m.onnx", "-i", "rows.csv").stderr
