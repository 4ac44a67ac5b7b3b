"""Several PDF documents as one, keeping what each holds besides its pages.

Recent pikepdf has a call for most of this, but no wheels for many Macs. Here each part of a
document's catalogue is copied after its pages, so that its references lead to the copied pages.
"""

import io
import secrets
from collections.abc import Sequence
from typing import Any

from pikepdf import (
    Array,
    Dictionary,
    Encryption,
    Name,
    NameTree,
    NumberTree,
    Pdf,
    Permissions,
    StreamDecodeLevel,
    String,
)

_LAYER_LISTS = "/ON", "/OFF", "/Order", "/Locked", "/RBGroups", "/AS"
"""The entries of a default view of layers (optional content groups) that are lists."""


def joined_pdf(documents: Sequence[Pdf]) -> bytes:
    """Return the first document, whole, followed by the pages of the others.

    The others bring their layers, bookmarks, page labels, links, form fields and restrictions. All
    the documents are changed in memory.
    """
    first, *others = documents
    encryption = _encryption(documents)
    if others:
        _join_page_labels(documents)
    for other in others:
        _resolve_destinations(other)
        for page in other.pages:
            first.pages.append(page)
        _join_layers(first, other)
        _join_bookmarks(first, other)
        _join_fields(first, other)
    file = io.BytesIO()
    first.save(
        file,
        min_version=max(document.pdf_version for document in documents),
        encryption=encryption,
        deterministic_id=not encryption,
        # With these three, every stream is copied byte for byte.
        compress_streams=False,
        stream_decode_level=None if encryption else StreamDecodeLevel.none,
        fix_metadata_version=False,
    )
    return file.getvalue()


def _encryption(documents: Sequence[Pdf]) -> Encryption | bool:
    """What `Pdf.save` needs in order to forbid all that any of the documents forbids."""
    if not any(document.is_encrypted for document in documents):
        return False
    allowed = Permissions(*map(all, zip(*(one.allow for one in documents), strict=True)))
    if documents[0].is_encrypted and documents[0].allow == allowed:
        return True  # The first document's own encryption stays, with its owner's password.
    # We do not know the owners' passwords, so the restrictions get one that nobody knows.
    return Encryption(owner=secrets.token_hex(), user="", allow=allowed)


def _join_page_labels(documents: Sequence[Pdf]) -> None:
    """Give the first document the labels of all. Unlabelled pages keep their own numbers."""
    if not any(Name.PageLabels in document.Root for document in documents):
        return
    first = documents[0]
    joined = NumberTree.new(first)
    offset = 0
    for document in documents:
        joined[offset] = Dictionary(S=Name.D)
        if (labels := _copied(first, document, Name.PageLabels)) is not None:
            for start, style in NumberTree(labels).items():
                if 0 <= start < len(document.pages):
                    joined[offset + start] = style
        offset += len(document.pages)
    first.Root.PageLabels = joined.obj


def _resolve_destinations(document: Pdf) -> None:
    """Have links and bookmarks name their pages directly, since two documents may share a name."""
    named = dict(document.Root.get(Name.Dests, Dictionary()).items())
    tree = document.Root.get(Name.Names, Dictionary()).get(Name.Dests)
    if tree is not None:
        named.update(NameTree(document.make_indirect(tree)).items())
    links = [link for page in document.pages for link in page.obj.get(Name.Annots, Array())]
    for holder in [*links, *document.objects]:
        if not isinstance(holder, Dictionary):
            continue
        action = holder.get(Name.A)
        is_jump = isinstance(action, Dictionary) and action.get(Name.S) == Name.GoTo
        owner: Any = action if is_jump else holder
        key = Name.D if is_jump else Name.Dest
        if isinstance(name := owner.get(key), Name | String) and str(name) in named:
            destination = named[str(name)]
            owner[key] = (
                destination.get(Name.D, Array())
                if isinstance(destination, Dictionary)
                else destination
            )


def _join_layers(first: Pdf, other: Pdf) -> None:
    """Add the other document's layers to the first's, each on or off as it was."""
    theirs = _copied(first, other, Name.OCProperties)
    if theirs is None:
        return
    ours = _entry(first.Root, Name.OCProperties)
    our_view = _entry(ours, Name.D)
    their_view = _entry(theirs, Name.D)
    layers = list(theirs.get(Name.OCGs, []))
    # Each layer's state is spelt out, since the two documents may start from opposite defaults.
    is_off_by_default = their_view.get(Name.BaseState) == Name.OFF
    exception_ids = {
        layer.objgen for layer in their_view.get(Name.ON if is_off_by_default else Name.OFF, [])
    }
    exceptions = Array(layer for layer in layers if layer.objgen in exception_ids)
    as_default = Array(layer for layer in layers if layer.objgen not in exception_ids)
    their_view.OFF = as_default if is_off_by_default else exceptions
    their_view.ON = exceptions if is_off_by_default else as_default
    ours.OCGs = Array([*ours.get(Name.OCGs, []), *layers])
    for key in _LAYER_LISTS:
        if key in their_view:
            our_view[key] = Array([*our_view.get(key, []), *their_view[key]])


def _join_bookmarks(first: Pdf, other: Pdf) -> None:
    """Append the other document's top bookmarks to the first's, which are a linked list."""
    theirs = _copied(first, other, Name.Outlines)
    if theirs is None:
        return
    if not _entry(first.Root, Name.Outlines).is_indirect:
        first.Root.Outlines = first.make_indirect(first.Root.Outlines)
    ours = first.Root.Outlines
    bookmark = theirs.get(Name.First)
    seen = set()  # A damaged list may lead back into itself.
    while isinstance(bookmark, Dictionary) and bookmark.objgen not in seen:
        seen.add(bookmark.objgen)
        bookmark.Parent = ours
        if Name.Last in ours:
            bookmark.Prev = ours.Last
            ours.Last.Next = bookmark
        else:
            ours.First = bookmark
        ours.Last = bookmark
        bookmark = bookmark.get(Name.Next)
    ours.Count = int(ours.get(Name.Count, 0)) + int(theirs.get(Name.Count, 0))


def _join_fields(first: Pdf, other: Pdf) -> None:
    """Add the other's form fields. A name that is taken gets a number, to keep its value."""
    theirs = _copied(first, other, Name.AcroForm)
    if theirs is None:
        return
    ours = _entry(first.Root, Name.AcroForm)
    fields = [field for field in ours.get(Name.Fields, []) if isinstance(field, Dictionary)]
    taken = {str(field.T) for field in fields if Name.T in field}
    for field in theirs.get(Name.Fields, []):
        if isinstance(field, Dictionary):
            while Name.T in field and str(field.T) in taken:
                field.T = f"{field.T}+{len(taken)}"
            fields.append(field)
    ours.Fields = Array(fields)
    our_fonts = _entry(_entry(ours, Name.DR), Name.Font)
    for name, font in _entry(_entry(theirs, Name.DR), Name.Font).items():
        if name not in our_fonts:
            our_fonts[name] = font
    for key in (Name.DA, Name.NeedAppearances):
        if key in theirs and key not in ours:
            ours[key] = theirs[key]


def _copied(first: Pdf, document: Pdf, key: Name) -> Any:
    """Copy an entry of a document's catalogue into `first`. Return None if it has none."""
    entry = document.Root.get(key)
    if not isinstance(entry, Dictionary):
        return None
    whole = entry if entry.is_indirect else document.make_indirect(entry)
    return whole if document is first else first.copy_foreign(whole)


def _entry(owner: Any, key: Name) -> Any:
    """The dictionary under a key, which is made if there is none."""
    if not isinstance(owner.get(key), Dictionary):
        owner[key] = Dictionary()
    return owner[key]
