"""Issues a bad certificate for a good key. The server then starts, and only its clients refuse it."""

import re
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import NameOID

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
_OTHER_NAME = "staging.invalid"


def reissue(cause: str, issuer_key: bytes | None, text: bytes | None) -> bytes:
    """Return `text` with its first certificate issued again."""
    if not text or not (found := _PEM.search(text)):
        raise ValueError("holds no PEM certificate")
    original = x509.load_pem_x509_certificate(found[0])
    subject, issuer = original.subject, original.issuer
    began, ends = original.not_valid_before_utc, original.not_valid_after_utc
    extensions = {type(extension.value): extension for extension in original.extensions}
    if cause == "expired":
        ends = datetime.now(UTC) - timedelta(hours=3)
        began = ends - timedelta(days=90)
    elif cause == "wrong-name":
        subject = subject if subject == issuer else _name(_OTHER_NAME)
        names = x509.SubjectAlternativeName([x509.DNSName(_OTHER_NAME)])
        extensions[type(names)] = x509.Extension(names.oid, False, names)
    else:
        issuer = _name("Staging CA")
        extensions.pop(x509.AuthorityKeyIdentifier, None)
    builder = x509.CertificateBuilder(
        issuer,
        subject,
        original.public_key(),
        x509.random_serial_number(),
        began,
        ends,
        [*extensions.values()],
    )
    key = ec.generate_private_key(ec.SECP256R1()) if cause == "untrusted" else _key(issuer_key)
    issued = builder.sign(key, None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256())
    return text.replace(found[0], issued.public_bytes(serialization.Encoding.PEM).strip(), 1)


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common)])


def _key(text: bytes | None) -> rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(text or b"", password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey):
        raise ValueError(
            "cannot be signed again; as issuer_key, name an RSA, EC or Ed25519 key with no password"
        )
    return key
