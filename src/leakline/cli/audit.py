"""`leakline audit`."""

from functools import partial
from typing import Annotated

import typer
from typer import Option

from leakline.cli import options
from leakline.cli.judging import judge_and_finish


def audit(
    context: typer.Context,
    store: Annotated[
        str, typer.Argument(metavar="STORE", help="A file, folder or URL. It is only read.")
    ],
    more: Annotated[
        list[str] | None,
        typer.Argument(metavar="MORE", help="More stores, to be judged together with it."),
    ] = None,
    reads: Annotated[
        str | None, Option(metavar="FILE", help="A log of what was served to whom.")
    ] = None,
    probe: Annotated[
        str | None,
        Option(metavar="TARGET", help="Ask module:function, a URL, an .http file or exec:COMMAND."),
    ] = None,
    max_probes: Annotated[
        int | None, Option(metavar="N", help="The most probes to send in one run.")
    ] = None,
    probe_rate: Annotated[
        float | None, Option(metavar="N", help="The most probes to send in a second.")
    ] = None,
    principal: Annotated[
        str | None, Option(metavar="ID", help="Only what this principal lost or was shown.")
    ] = None,
    format: options.Format = "text",
    output: options.Output = None,
    notes: options.Notes = False,
    min_complete: options.MinComplete = None,
    min_coverage: options.MinCoverage = None,
    boundary: options.Boundary = None,
    shared_scope: options.SharedScope = None,
    service_principal: options.ServicePrincipal = None,
    content: options.Content = None,
    similarity_threshold: options.SimilarityThreshold = None,
    semantic: options.Semantic = None,
    semantic_model: options.SemanticModel = None,
    table: options.Table = None,
    query: options.Query = None,
    column: options.Column = None,
    namespace: options.Namespace = None,
    engine: options.Engine = None,
    master: options.Master = None,
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Find cross-user leaks in a memory store and its reads."""
    from leakline.api import run_audit

    stores = [store, *(more or ())]
    judge_and_finish(
        context, [*stores, reads, probe], partial(run_audit, stores, reads, probe, principal)
    )
