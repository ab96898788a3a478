"""An erasure record, for the terminal."""

from collections.abc import Iterator

from leakline.model.erasure import ErasureRecord, RemnantKind, Remnants
from leakline.report.phrases import counted, printable

_REMNANTS: dict[RemnantKind, tuple[str, str]] = {
    "row": ("row", "of theirs"),
    "soft_deleted": ("row", "of theirs, deleted but still stored"),
    "thread": ("thread", "of theirs"),
    "copy": ("row", "with their data, under another owner or none"),
    "mention": ("row", "with their id in the text"),
    "access_list": ("row", "with their id on the access list"),
    "served": ("request", "served their data since the erasure"),
    "possible_copy": ("row", "that may be a copy of their data"),
}
_UNITS = {"store": "row", "traces": "span", "state": "earlier item"}
_VERDICTS = {
    "gone": "Nothing of {}'s remains in what was searched.",
    "remains": "Some of {}'s data remains.",
    "unknown": "Cannot tell whether {} is gone.",
}
_IDS_SHOWN = 3


def erasure_text(record: ErasureRecord) -> str:
    lines = [f"{label:<13} {printable(text)}" for label, text in _entries(record)]
    return "\n".join([*lines, "", printable(verdict_sentence(record)), ""])


def verdict_sentence(record: ErasureRecord) -> str:
    return _VERDICTS[record.verdict].format(record.principal)


def _entries(record: ErasureRecord) -> Iterator[tuple[str, str]]:
    for remnants in record.remains:
        yield "doubt" if remnants.kind == "possible_copy" else "remains", _remnants(remnants)
    yield from (("doubt", doubt) for doubt in record.doubts)
    for each in record.searched:
        since = record.since if each.kind == "traces" else None
        period = f", for what was served since {since:%Y-%m-%d %H:%M:%S} UTC" if since else ""
        yield "searched", f"{each.source}: {counted(each.count, _UNITS[each.kind])}{period}"
    yield from (("not searched", text) for text in record.not_searched)


def _remnants(remnants: Remnants) -> str:
    noun, rest = _REMNANTS[remnants.kind]
    ids = [*filter(None, (place.trace_id or place.item_id for place in remnants.places))]
    more = ", ..." * (remnants.count > _IDS_SHOWN)
    listed = f" ({', '.join(ids[:_IDS_SHOWN])}{more})" if ids else ""
    return f"{remnants.source}: {counted(remnants.count, noun)} {rest}{listed}"
