"""The wording that several formats share. Ids in it are raw: each format escapes them its way."""

import unicodedata

from leakline.model.coverage import Coverage, Gap, Probing
from leakline.model.findings import Place
from leakline.model.report import Report, is_partial

_IDEOGRAPHIC_SPACE = "\u3000"
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """`text` with control, escape, bidirectional and invisible characters spelt out.

    Those that are part of a name's spelling stay: the full-width space, and joiners between the
    letters of a script that uses them, such as the Persian half-space.
    """
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or _is_spelling(text, at) else c.encode("unicode_escape").decode()
        for at, c in enumerate(text)
    )


def _is_spelling(text: str, at: int) -> bool:
    if text[at] in _JOINERS and 0 < at < len(text) - 1:
        return _takes_joiners(text[at - 1]) and _takes_joiners(text[at + 1])
    return text[at] == _IDEOGRAPHIC_SPACE


def _takes_joiners(character: str) -> bool:
    """A letter or mark of the scripts from Arabic to Sinhala. Elsewhere a joiner only hides."""
    return "\u0600" <= character <= "\u0dff" and unicodedata.category(character)[0] in "LM"


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y") and not noun.endswith(("ay", "ey")):
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith(('s', 'ch')) else 's'}"


def percent(share: float) -> str:
    """Rounded down, so that nearly all is never shown as 100%."""
    return f"{int(share * 1000 + 1e-9) / 10:.1f}%"


def place_phrase(place: Place) -> str:
    """As in "memory.db  row m1", ending with the call and the agents above it."""
    ids = {
        "trace": place.trace_id,
        "span": place.span_id,
        "read": place.read_id,
        "row": place.item_id,
    }
    named = [f"{noun} {value}" for noun, value in ids.items() if value]
    if place.session_id and not named:
        named = [f"session {place.session_id}"]
    return "  ".join(filter(None, [place.source, *named, " < ".join(place.via)]))


def gap_sentence(gap: Gap) -> str:
    """As in "traces.jsonl:7: 1 record is not JSON", without the remedy."""
    where = ":".join(str(part) for part in (gap.source, gap.line) if part)
    what = f"{counted(gap.count, gap.unit)} {gap.message}" if gap.unit else gap.message
    if gap.time:
        what += f" (last on {gap.time.day} {gap.time:%b %Y %H:%M} UTC)"
    return f"{where}: {what}" if where else what


def probing_sentence(probing: Probing) -> str:
    return (
        f"{probing.target}: {counted(probing.probes, 'probe')} of {probing.budget:,} allowed "
        f"covered {probing.covered_rows:,} of {counted(probing.rows, 'row')}, "
        f"asking as {probing.probed_principals:,} of {counted(probing.principals, 'principal')}"
    )


def summary(report: Report) -> str:
    """The verdict and what it rests on."""
    if report.findings:
        verdict = f"{counted(len(report.findings), 'finding')}."
    elif is_partial(report):
        verdict = _partly_checked(report.coverage)
    elif report.verdict == "clean":
        verdict = "No findings."
    else:
        verdict = "Unchecked: this is not a clean result."
    scope = (
        f"Only what {report.principal} lost or was shown is listed. " if report.principal else ""
    )
    staff = report.coverage.staff_reads
    access = f" Staff read others' data {counted(staff, 'time')}." if staff else ""
    return f"{scope}{verdict} {_judged(report.coverage)}.{access}"


def _partly_checked(coverage: Coverage) -> str:
    gap = coverage.main_gap
    reason = f"{gap_sentence(gap)}. No" if gap else "no"
    return f"Partly checked: {reason} findings, with {percent(coverage.complete)} judged in full."


def _judged(coverage: Coverage) -> str:
    shares = [
        f"{judged:,} of {counted(total, noun)}"
        for judged, total, noun in (
            (coverage.judged_traces, coverage.traces, "trace"),
            (coverage.judged_items, coverage.items, "row"),
            (coverage.judged_reads, coverage.reads, "read"),
        )
        if total
    ]
    if not shares:
        return "Nothing was judged"
    return f"Judged {', '.join(shares)}; saw {counted(coverage.principals, 'principal')}"
