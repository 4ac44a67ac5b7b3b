"""Pictures that explain answers about images, written into a folder."""

from collections.abc import Sequence
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import naming, replacing
from latticedb.formats.samples import Pictures, Samples
from latticedb.recognition.answer import Answer
from latticedb.recognition.picture import explanation_picture
from latticedb.store.content import Content

_LONGEST_STEM = 50


def write_pictures(
    content: Content, batch: Samples, answers: Sequence[Answer], folder: Path, done: int
) -> None:
    """Files are numbered on from `done`, since inputs in different folders may share a name."""
    if not isinstance(batch, Pictures):
        raise InputError("--pictures is for images. A row's explanation is its rule: --explain.")
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for number, (image, answer) in enumerate(zip(batch.images, answers, strict=True), done + 1):
        if not answer.error:
            stem = Path(answer.input).stem[:_LONGEST_STEM]
            with replacing(folder / f"{number:04}-{stem}-explained.png") as file:
                file.write(explanation_picture(content, image, answer))
