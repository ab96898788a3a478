"""What the tests ask of a store and of a report."""

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.observations import Row
from leakline.sources.stores.registry import store_of

QUICKLY = {"probe.rate": 1e9}


def read(target, **settings):
    return list(store_of(target, StoreSettings(**settings)).read())


def rows(target, **settings):
    """The rows of a store that is read without a gap."""
    found = read(target, **settings)
    assert [each for each in found if not isinstance(each, Row)] == []
    return found


def gaps(target, **settings):
    return {each.kind: each for each in read(target, **settings) if isinstance(each, Gap)}


def owned(target, **settings):
    return {(row.owner, row.content) for row in rows(target, **settings)}


def pairs(report):
    return {(finding.owner, finding.exposed_to) for finding in report.findings}


def errors(report):
    return [gap.message for gap in report.coverage.gaps if gap.error]
