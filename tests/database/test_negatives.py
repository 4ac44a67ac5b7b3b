"""A false hit teaches nothing about the symbols themselves."""

from PIL import Image


def test_a_turned_negative_leaves_turned_symbols_known(embedded, samples, tmp_path):
    embedded.train("symbols", samples / "legend")
    for name in "bed", "diode":
        turned = Image.open(samples / "legend" / f"{name}.png").rotate(90, expand=True)
        turned.save(tmp_path / f"{name}.png")
    embedded.add("symbols", tmp_path / "bed.png", negative=True)
    [answer] = embedded.classify("symbols", tmp_path / "diode.png")
    assert (answer.label, answer.status) == ("diode", "accepted")
