"""Which certificates `sql.query` trusts. A URL can name no file, so that nobody probes the worker's."""

import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import load_pem_x509_certificates

from automations import Context, PermanentError

_IN_A_SECRET = "secret:"
_UNCHECKED = ("disable", "allow", "prefer", "require")
# Debian and Alpine, Red Hat, SUSE, and macOS: for a Python whose own OpenSSL knows of none.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


@contextmanager
def tls_options(ctx: Context, given: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """The driver's options, for those `given` in the URL."""
    mode, roots = given.get("sslmode"), given.get("sslrootcert")
    if mode in _UNCHECKED and roots is None:
        ctx.log(f"The server's certificate is not checked, as the URL has sslmode={mode}.")
        yield {}
    elif roots in (None, "system"):  # always with the name, as anyone can get some certificate from a public CA
        yield {"sslmode": "verify-full", "sslrootcert": _system_roots()}
    elif roots and roots.startswith(_IN_A_SECRET):
        with TemporaryDirectory() as folder:  # the driver takes only a path
            (path := Path(folder, "ca.pem")).write_bytes(_certificates(ctx, roots.removeprefix(_IN_A_SECRET)))
            yield {"sslmode": "verify-ca" if mode == "verify-ca" else "verify-full", "sslrootcert": str(path)}
    else:
        raise PermanentError(
            "sslrootcert cannot name a file. Store the CA's certificate as a secret, and write sslrootcert=secret:NAME."
        )


def _system_roots() -> str:
    """Not the driver's own "system": its binary build looks where the machine that built it had them."""
    known = (ssl.get_default_verify_paths().openssl_cafile, *_BUNDLES)
    return os.environ.get("SSL_CERT_FILE") or next(filter(os.path.isfile, known), known[0])


def _certificates(ctx: Context, secret: str) -> bytes:
    """Written anew, as pasting into a field of one line drops the line ends that OpenSSL needs."""
    pem = ctx.secret(secret).encode()
    try:
        return b"".join(each.public_bytes(Encoding.PEM) for each in load_pem_x509_certificates(pem))
    except ValueError:
        raise PermanentError(f'The secret "{secret}" holds no certificate that starts "-----BEGIN CERT".') from None
