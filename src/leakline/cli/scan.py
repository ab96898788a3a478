"""`leakline scan`."""

from functools import partial

import typer

from leakline.cli import options
from leakline.cli.judging import judge_and_finish


def scan(
    context: typer.Context,
    inputs: options.Inputs,
    since: options.Since = None,
    until: options.Until = None,
    format: options.Format = "text",
    output: options.Output = None,
    notes: options.Notes = False,
    min_complete: options.MinComplete = None,
    min_coverage: options.MinCoverage = None,
    boundary: options.Boundary = None,
    shared_scope: options.SharedScope = None,
    service_principal: options.ServicePrincipal = None,
    rules: options.Rules = None,
    strict: options.Strict = None,
    content: options.Content = None,
    similarity_threshold: options.SimilarityThreshold = None,
    semantic: options.Semantic = None,
    semantic_model: options.SemanticModel = None,
    store: options.Store = None,
    table: options.Table = None,
    query: options.Query = None,
    column: options.Column = None,
    namespace: options.Namespace = None,
    engine: options.Engine = None,
    master: options.Master = None,
    state: options.State = None,
    config: options.Config = None,
) -> None:
    """Find cross-user leaks in agent traces."""
    from leakline.api import run_scan

    stores = store or []
    judge_and_finish(context, [*inputs, *stores], partial(run_scan, inputs, stores))
