"""Pictures that explain answers about images, written into a folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from latticedb.errors import InputError
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.formats.samples import Pictures, Samples
from latticedb.formats.sources import read_queries
from latticedb.recognition.answer import Answer
from latticedb.recognition.picture import explanation_picture
from latticedb.store.content import Content

_LONGEST_STEM = 50


class PictureFolder:
    """Files are numbered, since inputs in different folders may share a name."""

    def __init__(self, folder: Path, queries: Sequence[object], outputs: Outputs) -> None:
        self._folder, self._outputs, self._done = folder, outputs, 0
        outputs.prepare([self._file(*each) for each in enumerate(_names(queries), 1)], folder)

    def write(self, content: Content, batch: Samples, answers: Sequence[Answer]) -> None:
        for image, answer in zip(_pictures(batch).images, answers, strict=True):
            self._done += 1
            if not answer.error:
                picture = with_mark(explanation_picture(content, image, answer))
                self._outputs.write(self._file(self._done, answer.input), picture)

    def _file(self, number: int, name: str) -> Path:
        return self._folder / f"{number:04}-{Path(name).stem[:_LONGEST_STEM]}-explained.png"


def _names(queries: Sequence[object]) -> Iterator[str]:
    """What the answers will be called."""
    for number, query in enumerate(queries, 1):
        if isinstance(query, np.ndarray | bytes):
            yield str(number)
        elif isinstance(query, str | os.PathLike):
            yield from _pictures(read_queries(os.fspath(query), notify=lambda _: None)).names
        else:
            yield from _pictures(query).names


def _pictures(samples: object) -> Pictures:
    if not isinstance(samples, Pictures):
        raise InputError("--pictures is for images. A row's explanation is its rule: --explain.")
    return samples
