// Path validation (RFC 5280 §6.1), on crypto/x509. Its own verifier gives several causes one error.

package main

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"slices"
	"strings"
)

const alternativeNames, purposes = "2.5.29.17", "2.5.29.37"

// Name constraints, policy constraints and inhibitAnyPolicy, which actect refuses and does not apply.
var constraintExtensions = []string{"2.5.29.30", "2.5.29.36", "2.5.29.54"}

type pki struct {
	Roots            []any
	Revoked          []string
	ExtendedKeyUsage string
}

func readCertificates(texts []any) (certificates []*x509.Certificate, err error) {
	for _, item := range texts {
		text, _ := item.(string)
		data, _ := base64.StdEncoding.DecodeString(text)
		certificate, err := x509.ParseCertificate(data)
		if mentions(err, "name constraints") {
			return nil, refusal("ACT_X509_EXTENSION")
		} else if err != nil {
			return nil, refusal("ACT_X509_MALFORMED")
		}
		key, isRSA := certificate.PublicKey.(*rsa.PublicKey)
		if isRSA && key.N.BitLen() < 2048 || strings.Contains(certificate.SignatureAlgorithm.String(), "SHA1") {
			return nil, refusal("ACT_X509_ALGORITHM")
		}
		certificates = append(certificates, certificate)
	}
	if certificates == nil {
		return nil, refusal("ACT_X509_MALFORMED")
	}
	return certificates, nil
}

func extensionOf(c *x509.Certificate, oid string) []byte {
	if index := slices.IndexFunc(c.Extensions, func(e pkix.Extension) bool { return e.Id.String() == oid }); index >= 0 {
		return c.Extensions[index].Value
	}
	return nil
}

func isIssued(c, issuer *x509.Certificate) bool {
	return bytes.Equal(c.RawIssuer, issuer.RawSubject) &&
		issuer.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
}

func (p *pki) pathOf(x5c any, now int64) ([]*x509.Certificate, error) {
	texts, _ := x5c.([]any)
	path, err := readCertificates(texts)
	if err != nil {
		return nil, err
	}
	roots, err := readCertificates(p.Roots)
	if err != nil {
		return nil, earlierRefused(err)
	}
	if last := path[len(path)-1]; !slices.ContainsFunc(roots, last.Equal) {
		anchors := slices.DeleteFunc(roots, func(root *x509.Certificate) bool { return !isIssued(last, root) })
		if len(anchors) == 0 {
			return nil, refusal("ACT_X509_UNTRUSTED")
		}
		isCurrent := func(c *x509.Certificate) bool { return c.NotBefore.Unix() <= now && now <= c.NotAfter.Unix() }
		path = append(path, anchors[max(0, slices.IndexFunc(anchors, isCurrent))])
	}
	return path, nil
}

func (p *pki) check(path []*x509.Certificate, position int) error {
	c, usage := path[position], x509.KeyUsageCertSign
	if position == 0 {
		usage = x509.KeyUsageDigitalSignature
	}
	switch {
	case position > 0 && !isIssued(path[position-1], c):
		return refusal("ACT_X509_UNTRUSTED")
	case len(c.UnhandledCriticalExtensions) > 0,
		slices.ContainsFunc(constraintExtensions, func(oid string) bool { return extensionOf(c, oid) != nil }):
		return refusal("ACT_X509_EXTENSION")
	case position > 0 && !c.IsCA:
		return refusal("ACT_X509_NOT_CA")
	case position > 0 && c.MaxPathLen >= 0 && position-1 > c.MaxPathLen:
		return refusal("ACT_X509_PATH_LENGTH")
	case c.KeyUsage != 0 && c.KeyUsage&usage == 0, position == 0 && !p.hasPurpose(c):
		return refusal("ACT_X509_KEY_USAGE")
	case slices.ContainsFunc(p.Revoked, func(serial string) bool { return strings.TrimLeft(serial, "0") == c.SerialNumber.Text(16) }):
		return refusal("ACT_X509_REVOKED")
	}
	return nil
}

func (p *pki) hasPurpose(leaf *x509.Certificate) bool {
	var listed []asn1.ObjectIdentifier
	_, err := asn1.Unmarshal(extensionOf(leaf, purposes), &listed)
	isRequired := func(oid asn1.ObjectIdentifier) bool { return oid.String() == p.ExtendedKeyUsage }
	return p.ExtendedKeyUsage == "" || err == nil && slices.ContainsFunc(listed, isRequired)
}

func (p *pki) resolve(x5c any, signer string, now int64) (*ownedKey, error) {
	path, err := p.pathOf(x5c, now)
	if err != nil {
		return nil, err
	}
	leaf := path[0]
	names := slices.Clone(leaf.DNSNames)
	for _, uri := range leaf.URIs {
		names = append(names, uri.String())
	}
	if extensionOf(leaf, alternativeNames) == nil {
		names = []string{leaf.Subject.CommonName}
	}
	found := keyOf(leaf.PublicKey, "")
	if found == nil {
		return nil, refusal("ACT_X509_ALGORITHM")
	}
	if slices.Contains(names, signer) {
		found.validity.Owner = signer
	}
	for position, c := range path {
		if err := p.check(path, position); err != nil {
			return nil, err
		}
		// A certificate's last second counts, and a key's notAfter does not.
		found.validity.NotBefore = max(found.validity.NotBefore, c.NotBefore.Unix())
		found.endBy(c.NotAfter.Unix() + 1)
	}
	return found, nil
}
