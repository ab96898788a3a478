"""Counts what was judged, and names what was not, with the remedy.

Counts are kept in a `Counter`, so those of separate workers simply add up.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import structs

from leakline.config.directory import Directory
from leakline.config.settings import Boundary, Settings
from leakline.lookups.labels import rows_among
from leakline.lookups.lookups import Lookups
from leakline.model.coverage import Coverage, Gap, Probing, added_up
from leakline.model.facts import Facts, Holding
from leakline.pipeline.trace_coverage import IDLE, IGNORED, UNKNOWN
from leakline.signals.permissions import STAFF_READS, Permissions, access_gaps

_SHORTFALLS = {
    "no_ids": ("trace", "carried no {any_id} id", "set {boundary}.id on the root span"),
    "placeholder_ids": (
        "trace",
        'carried a placeholder such as "default", or a scrubbed value, for a {boundary} id',
        "pass each {boundary}'s own id, and exempt it from scrubbing",
    ),
    "placeholder_below": (
        "trace",
        'had a step that ran as a placeholder such as "default", which all {boundary}s may share',
        "pass the {boundary}'s id on to every sub-agent and tool",
    ),
    "no_user": (
        "trace",
        "carried a session id but no {boundary} id, so text shared between sessions is only a note",
        "set {boundary}.id on the root span",
    ),
    "process_ids": (
        "trace",
        "named a {boundary} only on the resource, which a whole process shares",
        "set {boundary}.id on the root span",
    ),
    "no_content": (
        "trace",
        "held no prompts, results or answers, so only ids were judged",
        "turn on content capture in the instrumentation",
    ),
    "no_model_content": (
        "trace",
        "had a model call without its prompt",
        "turn on content capture in the model client's instrumentation",
    ),
    "no_tool_content": (
        "trace",
        "had a tool or retriever call without its content",
        "record the arguments and results of tools, and the text of retrieved documents",
    ),
    "hidden_content": (
        "trace",
        "had content that was scrubbed, redacted or stored elsewhere",
        "send Leakline a copy of the spans from before they are masked",
    ),
    "cut_content": (
        "trace",
        "had content that was cut short",
        "raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or the backend's limit on attribute size",
    ),
    "steps_without_caller": (
        "trace",
        "had a model, tool or retriever call outside the span that names the {boundary}",
        "set {boundary}.id on the root span",
    ),
    "interleaved": (
        "trace",
        "held other whole requests nested inside, which is a mix-up in the tracer and not a leak",
        "give each concurrent request its own trace context, or upgrade the tracing integration",
    ),
    "dropped_attributes": (
        "span",
        "lost attributes to the SDK's limit, and ids are the first to go",
        "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
    ),
    "missing_parents": (
        "span",
        "had a parent that is not in the input, so the chain above went unseen",
        "export whole traces, from every service",
    ),
    "unowned_rows": (
        "row",
        "had no owner",
        "give every row its owner, map the column that holds it, or declare a shared scope",
    ),
    "reads_without_principal": ("read", "named no reader", "log the principal of every read"),
    "unknown_items": (
        "read",
        "named no item with a known owner and had no content",
        "log what was served, or audit the store that holds these items",
    ),
    "ambiguous_items": (
        "read",
        "had no content, and named an id that several stores or collections use",
        "log what was served, or audit one store or collection at a time",
    ),
    "unknown_owners": (
        "record",
        "named an owner who is neither a caller nor in a store",
        "if records use another id scheme, map it under [identity.aliases]",
    ),
}
_HARMLESS = frozenset({"missing_parents", "unknown_owners"})
"""The shortfalls that leave `complete` as it is."""
_MOST_ATTRIBUTES_NAMED = 10
_NO_RETRIEVAL = Gap(
    "retrieval_not_observed",
    "Retrieval was not observed, so a broken filter would not show",
    "pass --reads or --probe, or scan traces with --store",
)
_ONE_PRINCIPAL = Gap(
    "one_principal",
    "Only one principal was seen, so there was nobody for data to reach",
    "check that each user has an id of their own, or include more users",
)
_CONTENT_OFF = Gap(
    "content_off",
    "Content was not compared, so a leak under the right ids would not show",
    "leave out --no-content",
    incomplete=True,
)


def count(facts: Facts, lookups: Lookups, directory: Directory) -> Counter[str]:
    """The rows and reads among `facts`. Those in traces are counted as their traces."""
    rows = [row for row in rows_among(facts.holdings) if not row.trace_id]
    items = len({row.item_id for row in rows})
    if items < len(rows):  # versions of one item, or several owners' items under one id
        items = len({(_item(row, lookups), row.principal) for row in rows})
    unowned = {_item(row, lookups) for row in rows if not _has_audience(row, directory)}
    counts = Counter(items=items, judged_items=items - len(unowned), unowned_rows=len(unowned))
    # A store of checkpoints has no rows, yet each of its threads is judged.
    counts["threads"] = len({use.session_id for use in facts.sessions if not use.trace_id})
    named = Counter(
        [r.named_owner for r in facts.reads if r.named_owner and r.trace_id and not r.read_id]
    )
    for owner, reads in named.items():
        if not (lookups.standing(owner) or directory.is_shared(owner)):
            counts["unknown_owners"] += reads
    for read in [read for read in facts.reads if read.read_id or not read.trace_id]:
        counts["reads"] += 1
        versions = lookups.items.versions.get(read.item_id or "", ())
        if read.principal is None:
            counts["reads_without_principal"] += 1
        elif len(versions) > 1 and lookups.items.named(read.item_id).is_ambiguous(read):
            counts["ambiguous_items"] += 1
        elif read.text or any(_has_audience(version, directory) for version in versions):
            counts["judged_reads"] += 1
        else:
            counts["unknown_items"] += 1
    counts.update(Permissions(facts.reads, lookups, directory).count(rows))
    return counts


def _item(row: Holding, lookups: Lookups) -> tuple[str | None, str | None]:
    """Its id, and its store where another store uses that id too."""
    is_reused = row.local_id and lookups.items.named(row.item_id).by_store
    return row.item_id, row.source if is_reused else None


def _has_audience(row: Holding, directory: Directory) -> bool:
    """Whether it is known who may be served the row. Nobody may, once it is deleted."""
    return bool(row.principal or row.readers or row.deleted or directory.is_shared(row.scope))


def coverage(
    counts: Counter[str],
    principals: int,
    gaps: Iterable[Gap],
    probes: Iterable[Probing],
    settings: Settings,
) -> Coverage:
    probed = tuple(probes)
    found = [*gaps, *_shortfalls(counts, settings.boundary), *_unknown_attributes(counts)]
    found += access_gaps(counts)
    if counts["items"] and not (counts["reads"] or counts["traces"] or probed):
        found.append(_NO_RETRIEVAL)
    if principals == 1:
        found.append(_ONE_PRINCIPAL)
    if not settings.content:
        found.append(_CONTENT_OFF)
    return Coverage(
        spans=counts["spans"],
        traces=counts["traces"],
        items=counts["items"] + counts["threads"],
        reads=counts["reads"],
        principals=principals,
        judged_traces=counts["judged_traces"],
        judged_items=counts["judged_items"] + counts["threads"],
        judged_reads=counts["judged_reads"],
        staff_reads=counts[STAFF_READS],
        complete=_complete(counts, probed),
        gaps=added_up(found),
        probes=probed,
    )


def _complete(counts: Counter[str], probes: Iterable[Probing]) -> float:
    """The lowest share of traces, rows, reads or probed rows that was judged in full."""
    threads = counts["threads"]
    pairs = [
        (counts["complete_traces"], counts["agent_traces"] or counts["traces"]),
        (counts["judged_items"] + threads, counts["items"] + threads),
        (counts["judged_reads"], counts["reads"]),
        *((probing.covered_rows, probing.rows) for probing in probes),
    ]
    return min((whole / total for whole, total in pairs if total), default=0.0)


def _shortfalls(counts: Counter[str], boundary: Boundary) -> Iterator[Gap]:
    any_id = boundary if boundary == "session" else f"{boundary} or session"
    names = {"boundary": boundary, "any_id": any_id}
    for kind, (unit, message, remedy) in _SHORTFALLS.items():
        gap = Gap(kind, message.format_map(names), remedy.format_map(names), counts[kind], unit)
        idle = counts[IDLE + kind]
        if not counts["agent_traces"]:  # then the traces without activity are all there is
            gap, idle = structs.replace(gap, count=gap.count + idle), 0
        if gap.count:
            yield structs.replace(gap, incomplete=kind not in _HARMLESS)
        if idle:
            yield structs.replace(gap, message=f"with no agent activity {gap.message}", count=idle)


def _unknown_attributes(counts: Counter[str]) -> Iterator[Gap]:
    for prefix in (UNKNOWN, IGNORED):
        keys = [key for key, count in counts.items() if count > 0 and key.startswith(prefix)]
        for key in sorted(keys, key=lambda key: (-counts[key], key))[:_MOST_ATTRIBUTES_NAMED]:
            name = key.removeprefix(prefix)
            yield Gap(
                "unknown_attribute",
                f"held long text under {name}, which Leakline does not know",
                f"if {name} is a prompt, result or document, name it in leakline.toml; "
                "leakline inspect shows the lines",
                counts[key],
                "trace",
                incomplete=prefix == UNKNOWN,
            )
