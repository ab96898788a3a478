"""Who may use the server: anyone on this machine, or else whoever has the token."""

import hmac
import re
import secrets
import time
from hashlib import sha256

from leakline.model.errors import LeaklineError
from leakline.server.address import Address

SESSION_SECONDS = 12 * 3600

# Nothing slows down guessing, so length has to. The characters are those that fit in any header.
_GOOD_TOKEN = re.compile(r"[!-~]{16,}")
_TOKEN_RULE = "must be at least 16 ASCII characters without spaces"
_HOW_TO_SET = "set LEAKLINE_SERVER_TOKEN, for example to the output of: openssl rand -hex 32"


class Access:
    """The tokens, and the browsers that have signed in. A restart signs everyone out."""

    def __init__(self, address: Address, token: str | None, send_token: str | None = None) -> None:
        if token is None and not address.ip.is_loopback:
            raise LeaklineError(f"listening on {address.ip} needs a token; {_HOW_TO_SET}")
        if token is not None and not _GOOD_TOKEN.fullmatch(token):
            raise LeaklineError(f"the token {_TOKEN_RULE}; {_HOW_TO_SET}")
        if send_token is not None and token in (None, send_token):
            raise LeaklineError(
                f"server.send_token needs a different token to guard the findings; {_HOW_TO_SET}"
            )
        if send_token is not None and not _GOOD_TOKEN.fullmatch(send_token):
            raise LeaklineError(f"server.send_token {_TOKEN_RULE}")
        self._token = None if token is None else _digest(token)
        self._send_token = None if send_token is None else _digest(send_token)
        self._expiries: dict[bytes, float] = {}

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def accepts(self, authorization: str) -> bool:
        """Whether the value of an Authorization header gives full access."""
        return not self.has_token or _matches(_bearer(authorization), self._token)

    def may_send(self, authorization: str) -> bool:
        """Whether it allows sending spans."""
        return self.accepts(authorization) or self.is_send_token(_bearer(authorization))

    def is_send_token(self, token: str) -> bool:
        return _matches(token, self._send_token)

    def sign_in(self, token: str) -> str | None:
        """A new session's secret, if `token` is right."""
        if not _matches(token, self._token):
            return None
        now, session = time.time(), secrets.token_urlsafe(32)
        self._expiries = {key: end for key, end in self._expiries.items() if end > now}
        self._expiries[_digest(session)] = now + SESSION_SECONDS
        return session

    def is_signed_in(self, session: str) -> bool:
        return self._expiries.get(_digest(session), 0) > time.time()

    def sign_out(self, session: str) -> None:
        self._expiries.pop(_digest(session), None)


def _bearer(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _matches(token: str, digest: bytes | None) -> bool:
    return digest is not None and hmac.compare_digest(_digest(token), digest)


def _digest(secret: str) -> bytes:
    """Secrets are compared by hash, so that the time taken tells nothing of them."""
    return sha256(secret.encode(errors="surrogatepass")).digest()
