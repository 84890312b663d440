"""Path validation (RFC 5280 §6.1), on `cryptography`. Its own verifier is for TLS, and names no cause."""

from base64 import b64decode
from itertools import pairwise

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa

from verdicts import refusing, require

UNDERSTOOD = (x509.BasicConstraints, x509.KeyUsage, x509.ExtendedKeyUsage, x509.SubjectAlternativeName)
CONSTRAINTS = (x509.NameConstraints, x509.PolicyConstraints, x509.InhibitAnyPolicy)


def read(text):
    with refusing("ACT_X509_MALFORMED", ValueError, TypeError, x509.DuplicateExtension):
        certificate = x509.load_der_x509_certificate(b64decode(text, validate=True))
        with refusing("ACT_X509_EXTENSION", ValueError):
            list(certificate.extensions)
    return certificate


def extension(certificate, kind):
    return next((one.value for one in certificate.extensions if isinstance(one.value, kind)), None)


def is_issued(certificate, issuer):
    try:
        certificate.verify_directly_issued_by(issuer)
    except (InvalidSignature, TypeError, ValueError):
        return False
    return True


def validity_of(path):
    """A certificate's last second counts, and a key's `notAfter` does not."""
    return {
        "notBefore": max(one.not_valid_before_utc.timestamp() for one in path),
        "notAfter": min(one.not_valid_after_utc.timestamp() for one in path) + 1,
    }


def path_of(x5c, roots, now):
    def is_current(root):
        validity = validity_of([root])
        return validity["notBefore"] <= now < validity["notAfter"]

    require(isinstance(x5c, list) and x5c, "ACT_X509_MALFORMED")
    path = list(map(read, x5c))
    for certificate in path:
        key = certificate.public_key()
        is_short = isinstance(key, rsa.RSAPublicKey) and key.key_size < 2048
        require(
            not is_short and not isinstance(certificate.signature_hash_algorithm, hashes.SHA1),
            "ACT_X509_ALGORITHM",
        )
    if path[-1] not in roots:
        anchors = [root for root in roots if is_issued(path[-1], root)]
        require(anchors, "ACT_X509_UNTRUSTED")
        path.append(max(anchors, key=is_current))
    require(all(is_issued(*pair) for pair in pairwise(path)), "ACT_X509_UNTRUSTED")
    return path


def check_path(path, options):
    for position, certificate in enumerate(path):
        for one in certificate.extensions:
            is_understood = isinstance(one.value, UNDERSTOOD) or not one.critical
            require(is_understood and not isinstance(one.value, CONSTRAINTS), "ACT_X509_EXTENSION")
        usage, basic = extension(certificate, x509.KeyUsage), extension(certificate, x509.BasicConstraints)
        if position > 0:
            require(basic and basic.ca, "ACT_X509_NOT_CA")
            require(basic.path_length is None or position - 1 <= basic.path_length, "ACT_X509_PATH_LENGTH")
        require(
            not usage or (usage.key_cert_sign if position else usage.digital_signature), "ACT_X509_KEY_USAGE"
        )
        revoked = [int(serial, 16) for serial in options.get("revoked", [])]
        require(certificate.serial_number not in revoked, "ACT_X509_REVOKED")
    if "extendedKeyUsage" in options:
        purposes = [oid.dotted_string for oid in extension(path[0], x509.ExtendedKeyUsage) or []]
        require(options["extendedKeyUsage"] in purposes, "ACT_X509_KEY_USAGE")


def validate(x5c, options, now):
    """Gives the leaf's key, the names to which it belongs, and the times between which it is usable."""
    path = path_of(x5c, list(map(read, options["roots"])), now)
    check_path(path, options)
    leaf = path[0]
    if alternatives := extension(leaf, x509.SubjectAlternativeName):
        names = [
            one.value
            for one in alternatives
            if isinstance(one, x509.UniformResourceIdentifier | x509.DNSName)
        ]
    else:
        names = [one.value for one in leaf.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    return leaf.public_key(), names, validity_of(path)
