"""What makes a home a hub's: a certificate with its key, and the address at which it last ran."""

import hashlib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from satchel.base.errors import StoreError
from satchel.base.files import write_private

KEY_FILE = "hub.pem"  # with the certificate, so that neither can be there without the other
URL_FILE = "hub.url"
NOWHERE = "https://hub.invalid"  # a device that is given this address has to look for the hub


@dataclass(frozen=True, slots=True)
class HubCard:
    """All that a device needs to know of a hub. None of it is secret."""

    certificate: str  # as PEM
    url: str

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.certificate)


def fingerprint(certificate: str) -> str:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()


def own_hub(home: Path) -> HubCard | None:
    """None unless the home is a hub's. Until that first runs, its address is `NOWHERE`."""
    path = home / KEY_FILE
    if not path.exists():
        return None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path)
        text = path.read_text("ascii")
        certificate = text[text.index(ssl.PEM_HEADER) :]
        fingerprint(certificate)
    except (OSError, ValueError):
        raise StoreError(
            f"Cannot read the hub's certificate and key in {path}. Restore the file from a "
            "backup; or delete it, and have every device join again."
        ) from None
    try:
        url = (home / URL_FILE).read_text("ascii").strip()
    except (OSError, ValueError):
        url = ""
    return HubCard(certificate, url or NOWHERE)


def make_hub(home: Path) -> HubCard:
    """Make the home a hub's, if it is not yet."""
    with _writing(home), FileLock(home / f"{KEY_FILE}.lock"):
        while not (card := own_hub(home)):
            write_private(home / KEY_FILE, _new_key_and_certificate())
    return card


def note_address(home: Path, url: str) -> None:
    with _writing(home):
        write_private(home / URL_FILE, url)


@contextmanager
def _writing(home: Path) -> Iterator[None]:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StoreError(f"Cannot write to {home}: {error.strerror}. Check --home.") from None


def _new_key_and_certificate() -> str:
    """It names no host and never expires: devices know it by heart, and their clocks may be off."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Satchel hub")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(1970, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return (private + certificate.public_bytes(pem)).decode()
