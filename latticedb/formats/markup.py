"""Reading XML that anyone may have written, and writing text into it."""

import html
import io
import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import iterparse

from latticedb.errors import InputError, LimitError
from latticedb.formats.limits import MAX_XML_DEPTH, check_xml
from latticedb.messages import quoted

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def parse_xml(data: bytes) -> Element:
    """The root element. Nothing outside the document is read."""
    check_xml(data)
    # Illustrator declares entities in its SVG files. Expat itself bounds their expansion.
    events = iterparse(io.BytesIO(data.lstrip()), ("start", "end"), forbid_entities=False)
    depth = 0
    try:
        for event, _ in events:
            depth += 1 if event == "start" else -1
            if depth > MAX_XML_DEPTH:
                break
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"Its XML cannot be read ({error}). Save it again.") from error
    if depth:
        raise LimitError(f"Its XML nests deeper than the limit of {MAX_XML_DEPTH}. Flatten it.")
    root: Element = events.root
    return root


def xml_text(text: str) -> str:
    """The text as the content of an element."""
    if _NOT_IN_XML.search(text):
        raise InputError(f"XML cannot hold the control character in {quoted(text)}. Use .csv.")
    return html.escape(text, quote=False).replace("\r", "&#13;")
