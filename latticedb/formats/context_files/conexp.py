"""Concept Explorer's format (.cex). Its saved diagrams are not read."""

from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import Element

import numpy as np

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.disk import read_bytes
from latticedb.formats.limits import MAX_XML_BYTES, check_context
from latticedb.formats.markup import parse_xml, xml_text
from latticedb.formats.names import clean_text, unique_names
from latticedb.messages import Notify, quoted


def read_conexp(path: Path, notify: Notify) -> Context:
    """Read the first context in a .cex file."""
    contexts = parse_xml(read_bytes(path, MAX_XML_BYTES)).findall("Contexts/Context")
    if not contexts:
        raise InputError("It holds no context. Save it again from Concept Explorer.")
    if len(contexts) > 1:
        notify(f"Read the first of the {len(contexts)} contexts in {path.name}.")
    objects = contexts[0].findall("Objects/Object")
    attributes = contexts[0].findall("Attributes/Attribute")
    check_context(len(objects), len(attributes))
    columns = {attribute.get("Identifier"): at for at, attribute in enumerate(attributes)}
    if len(columns) < len(attributes):
        raise InputError("Two attributes have the same Identifier. Give each its own.")
    matrix = np.zeros((len(objects), len(attributes)), bool)
    for row, element in enumerate(objects):
        for cross in element.iterfind("Intent/HasAttribute"):
            if (identifier := cross.get("AttributeIdentifier")) not in columns:
                raise InputError(
                    f"Object {quoted(_name(element))} has attribute {quoted(identifier)}, "
                    "which is not declared. Declare it, or remove the cross."
                )
            matrix[row, columns[identifier]] = True
    return Context(
        matrix,
        unique_names(list(map(_name, objects)), notify),
        unique_names(list(map(_name, attributes)), notify),
    )


def write_conexp(context: Context, file: BinaryIO) -> None:
    """Write a .cex file that holds this context and no diagram."""
    file.write(
        b'<?xml version="1.0" encoding="UTF-8"?>\n<ConceptualSystem>'
        b'<Version MajorNumber="1" MinorNumber="0"/>'
        b'<Contexts><Context Identifier="0" Type="Binary"><Attributes>'
    )
    for at, name in enumerate(map(xml_text, context.attributes)):
        file.write(f'<Attribute Identifier="{at}"><Name>{name}</Name></Attribute>'.encode())
    file.write(b"</Attributes><Objects>")
    for name, row in zip(map(xml_text, context.objects), context.matrix, strict=True):
        has = "".join(f'<HasAttribute AttributeIdentifier="{at}"/>' for at in np.flatnonzero(row))
        file.write(f"<Object><Name>{name}</Name><Intent>{has}</Intent></Object>".encode())
    file.write(
        b'</Objects></Context></Contexts><RecalculationPolicy Value="Clear"/><Lattices/>'
        b"</ConceptualSystem>\n"
    )


def _name(element: Element) -> str:
    return clean_text(element.findtext("Name", ""))
