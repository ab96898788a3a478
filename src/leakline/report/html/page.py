"""Fills the page's template and states what the browser may do with it."""

import base64
import hashlib
from string import Template
from typing import TextIO

from leakline.config.settings import Settings
from leakline.model.report import Report
from leakline.report.html import assets
from leakline.report.html.embedded import embedded_answers
from leakline.report.json import encoded


def write_html(report: Report, out: TextIO, settings: Settings | None = None) -> None:
    """Write one file that shows `report` and can request nothing."""
    data = encoded(embedded_answers(report, settings or Settings()))
    # Without a "<", nothing in the data can end its element or open a comment.
    out.write(_page(data.replace("<", "\\u003c"), _policy(connect="'none'")))


def live_page() -> str:
    """The page without data. It asks the server that it came from."""
    return _page("null", _policy(connect="'self'"))


def content_security_policy() -> str:
    """The header to send with `live_page()`. Only a header can forbid framing."""
    return _policy(connect="'self'") + "; frame-ancestors 'none'"


def _page(data: str, policy: str) -> str:
    return Template(assets.template()).substitute(
        policy=policy, style=assets.style(), data=data, script=assets.script()
    )


def _policy(*, connect: str) -> str:
    directives = (
        "default-src 'none'",
        f"script-src {_hash_source(assets.script())}",
        f"style-src {_hash_source(assets.style())}",
        f"connect-src {connect}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        # The browser then refuses innerHTML and its kin, so users' text can only be text.
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    )
    return "; ".join(directives)


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
