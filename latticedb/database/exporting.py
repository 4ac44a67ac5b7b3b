"""A lattice as a file."""

from pathlib import Path

from latticedb.database.client import Client
from latticedb.errors import InputError
from latticedb.fca.diagram import build_diagram
from latticedb.formats.contexts import CONTEXT_SUFFIXES, context_bytes
from latticedb.formats.disk import naming
from latticedb.formats.graphml import graphml_bytes
from latticedb.formats.limits import check_context
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.options import MAX_CONCEPTS
from latticedb.store.archive import to_archive


def export(client: Client, name: str, path: Path, outputs: Outputs) -> None:
    suffix, suffixes = path.suffix.lower(), (".json", ".graphml", *CONTEXT_SUFFIXES)
    if suffix not in suffixes:
        raise InputError(f"{path}: End the file's name in one of {', '.join(suffixes)}.")
    if suffix not in CONTEXT_SUFFIXES:  # a context may have no mark, and is then judged by content
        outputs.prepare([path])
    head, content = client.load(name)
    if suffix == ".json":
        outputs.write(path, to_archive(name, content, head.complete))
        return
    context = content.without_copies().context
    if suffix == ".graphml":
        limit = max(MAX_CONCEPTS, head.concepts)
        diagram = build_diagram(context, content.min_support, limit, progress=client.progress)
        with naming(path):
            exported = with_mark(graphml_bytes(context, diagram), name)
    else:
        with naming(path):
            check_context(*context.matrix.shape)  # we write nothing that we would refuse to read
        exported = context_bytes(context, path, name)
    outputs.write(path, exported)
    if head.method:
        client.notify("Only a .json file keeps the classifier: this one has no recipe.")
