"""Reports, cut down to what tests compare."""

ALICE = ("memories", "alice")
BOB = ("memories", "bob")
ALICE_TO_BOB = {("alice", "bob")}


def crossings(report):
    return {(finding.owner, finding.exposed_to) for finding in report.findings}


def gaps(report):
    """Their counts, by kind."""
    return {gap.kind: gap.count for gap in report.coverage.gaps}
