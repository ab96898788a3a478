"""The observations that a run's arguments stand for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from leakline.config.directory import Directory
from leakline.config.settings import Settings, StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.facts import SessionUse
from leakline.model.observations import Observation, Row, Served
from leakline.sources.files import gaps
from leakline.sources.files.files import expand, source_name
from leakline.sources.files.parts import Part
from leakline.sources.stores import registry
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Retrieval, Store
from leakline.sources.stores.several import read_stores

if TYPE_CHECKING:
    from leakline.sources.traces.formats import Sequels


class TraceInputs:
    """The files, folders and backend URLs of one run. With `resume`, see `Backends`."""

    def __init__(self, inputs: Sequence[str], settings: Settings, *, resume: bool = False) -> None:
        urls = [each for each in inputs if scheme(each)]
        self.paths = expand(each for each in inputs if not scheme(each))
        self.backends = None
        self._inputs = inputs
        if urls:
            from leakline.api.backends import Backends

            self.backends = Backends(urls, settings, only=len({*inputs}) == 1, resume=resume)

    def read(self) -> Iterator[Observation]:
        files = traces_in(self.paths, self._inputs)
        return chain(files, self.backends.read()) if self.backends else files

    def streams(self) -> list[Iterator[Observation]]:
        """The same, apart for each file, so that a sample can take some of each."""
        files = [traces_in([path], self._inputs) for path in self.paths]
        return [*files, self.backends.read()] if self.backends else files


def traces_in(
    inputs: Sequence[str | Part], named: Sequence[str], shared: "Sequels | None" = None
) -> Iterator[Observation]:
    """One unreadable file among several is a gap, so that the others are still judged.

    `named` is what the user gave, before folders were expanded. If other processes read the rest
    of the input, missing pages are noted in `shared` and not reported.
    """
    from leakline.sources.traces.formats import Sequels, read_part, read_traces

    given, sequels = set(named), shared or Sequels()
    for each in inputs:
        path = each.path if isinstance(each, Part) else each
        try:
            if isinstance(each, Part):
                yield from read_part(each, sequels)
            else:
                yield from read_traces(path, named=path in given, sequels=sequels)
        except LeaklineError as error:
            if given == {path}:
                raise
            name = source_name(path)
            yield gaps.unreadable(name, str(error).removeprefix(f"{name}: "))
    if shared is None:
        yield from sequels.missing()


def store_and_reads(
    stores: Sequence[Store],
    reads: str | None,
    probe: object,
    principal: str | None,
    settings: Settings,
) -> Iterator[Observation]:
    retrieval = None if probe is None else _retrieval(probe, settings.store)
    rows: list[Row] = []
    for observation in read_stores(stores):
        if retrieval and isinstance(observation, Row):
            rows.append(observation)
        yield observation
    if reads is not None:
        from leakline.sources.stores.read_log import read_log

        yield from read_log(reads, settings.store)
    if retrieval:
        from leakline.sources.stores import prober

        yield from prober.probe(
            rows, retrieval, settings.probe, directory=Directory(settings), only=principal
        )


def expecting(
    principal: str, observations: Iterable[Observation], directory: Directory
) -> Iterator[Observation]:
    """Adds a gap if `principal` never turns up, or a misspelt id would be reported clean."""
    wanted, seen = directory.principal(principal), False
    for each in observations:
        yield each
        if not seen and isinstance(each, Row | Served | SessionUse):
            name = each.owner if isinstance(each, Row) else each.principal
            tenant = None if isinstance(each, SessionUse) else each.tenant
            seen = wanted is not None and wanted == directory.within_boundary(
                name, tenant, each.session_id
            )
    if not seen:
        message = f"No row or read is {principal}'s"
        yield Gap("unknown_principal", message, "check the id, including its case", error=True)


def _retrieval(probe: object, settings: StoreSettings) -> Retrieval:
    from leakline.sources.stores.generic.function import function_retrieval

    if isinstance(probe, str):
        return registry.open_retrieval(probe, settings)
    engine = registry.engine_of(probe)
    if engine and (retrieval := engine.retrieval(probe, settings)):
        return retrieval
    if not callable(probe):
        raise LeaklineError(
            f"a {type(probe).__name__} cannot be probed: give a function, a URL or an engine's "
            "client"
        )
    return function_retrieval(probe, getattr(probe, "__name__", "retrieval function"))
