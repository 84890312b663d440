// What all signed tokens share, on go-jose. Its JSON package matches names exactly and refuses
// a repeated member, which the standard one does not.

package main

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/json"
)

var base64url = base64.RawURLEncoding

// decode accepts only the one unpadded form of its bytes.
func decode(text string) ([]byte, bool) {
	data, err := base64url.DecodeString(text)
	return data, err == nil && base64url.EncodeToString(data) == text
}

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func isAbsentOrDigest(hash *string) bool {
	if hash == nil {
		return true
	}
	data, ok := decode(*hash)
	return ok && len(data) == sha256.Size
}

func decodeObject(part string) (members object, ok bool) {
	data, ok := decode(part)
	return members, ok && json.Unmarshal(data, &members) == nil && members != nil
}

type token struct {
	text, typ      string
	prefix         refusal // begins each error code
	header, claims object
}

func (t *token) open(types []string, algorithms []jose.SignatureAlgorithm, maxBytes int) error {
	if len(t.text) > maxBytes {
		return t.prefix + "_TOO_LARGE"
	}
	parts := strings.Split(t.text, ".")
	if len(parts) != 3 {
		return t.prefix + "_MALFORMED"
	}
	header, headerOK := decodeObject(parts[0])
	claims, claimsOK := decodeObject(parts[1])
	_, signatureOK := decode(parts[2])
	typ, _ := header["typ"].(string)
	alg, _ := header["alg"].(string)
	t.header, t.claims, t.typ = header, claims, strings.TrimPrefix(strings.ToLower(typ), "application/")
	switch {
	case !headerOK || !claimsOK || !signatureOK:
		return t.prefix + "_MALFORMED"
	case header["crit"] != nil:
		return t.prefix + "_CRITICAL_HEADER"
	case !slices.Contains(types, t.typ):
		return t.prefix + "_TYPE"
	case !slices.Contains(algorithms, jose.SignatureAlgorithm(alg)):
		return t.prefix + "_ALGORITHM"
	}
	return nil
}

func (t *token) has(claim string) bool {
	_, ok := t.claims[claim]
	return ok
}

// read checks the claims' presence, and their types by decoding them into a struct.
func (t *token) read(into any, required, optional []string) error {
	for _, name := range required {
		if !t.has(name) {
			return t.prefix + "_CLAIM_MISSING"
		}
	}
	for _, name := range slices.Concat(required, optional) {
		if t.has(name) && (t.claims[name] == nil || t.claims[name] == "") {
			return t.prefix + "_CLAIM_INVALID"
		}
	}
	if aud, isList := t.claims["aud"].([]any); isList && len(aud) == 0 {
		return t.prefix + "_CLAIM_INVALID"
	}
	data, err := compactJSON(t.claims)
	if err != nil || json.Unmarshal(data, into) != nil {
		return t.prefix + "_CLAIM_INVALID"
	}
	return nil
}

// verifier is what the inputs of both token suites share.
type verifier struct {
	Keys     struct{ Keys []ownedKey }
	Audience string
	Now      int64
}

type ownedKey struct {
	jwk      jose.JSONWebKey
	validity struct {
		Owner       string `json:"owner"`
		NotBefore   int64  `json:"notBefore"`
		NotAfter    *int64 `json:"notAfter"`
		Compromised bool   `json:"compromised"`
	}
}

func (k *ownedKey) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &k.validity); err != nil {
		return err
	}
	return k.jwk.UnmarshalJSON(data)
}

func (v *verifier) authenticate(t *token, owner string) (*jose.JSONWebKey, error) {
	index := slices.IndexFunc(v.Keys.Keys, func(k ownedKey) bool { return k.jwk.KeyID == t.header["kid"] })
	if index < 0 {
		return nil, t.prefix + "_KEY_UNKNOWN"
	}
	jwk, validity := &v.Keys.Keys[index].jwk, v.Keys.Keys[index].validity
	switch {
	case validity.Owner != owner:
		return nil, t.prefix + "_KEY_OWNER"
	case validity.Compromised:
		return nil, t.prefix + "_KEY_COMPROMISED"
	case v.Now < validity.NotBefore:
		return nil, t.prefix + "_KEY_NOT_YET_VALID"
	case validity.NotAfter != nil && v.Now >= *validity.NotAfter:
		return nil, t.prefix + "_KEY_RETIRED"
	}
	return jwk, t.verify(jwk)
}

// sameAlgorithm knows that RFC 9864 renames EdDSA.
func sameAlgorithm(a, b string) bool {
	return strings.Replace(a, "Ed25519", "EdDSA", 1) == strings.Replace(b, "Ed25519", "EdDSA", 1)
}

func (t *token) verify(jwk *jose.JSONWebKey) error {
	if !sameAlgorithm(jwk.Algorithm, t.header["alg"].(string)) {
		return t.prefix + "_ALGORITHM"
	}
	if dot := strings.LastIndex(t.text, "."); t.header["alg"] == "Ed25519" {
		// go-jose lacks this name.
		if signature, _ := decode(t.text[dot+1:]); !verifyBytes(jwk, []byte(t.text[:dot]), signature) {
			return t.prefix + "_SIGNATURE"
		}
		return nil
	}
	signed, err := jose.ParseSignedCompact(t.text, []jose.SignatureAlgorithm{jose.SignatureAlgorithm(t.header["alg"].(string))})
	if err != nil {
		return err
	}
	if _, err := signed.Verify(jwk); err != nil {
		return t.prefix + "_SIGNATURE"
	}
	return nil
}

func mint(claims object, jwk *jose.JSONWebKey, typ jose.ContentType) (any, error) {
	key := jose.SigningKey{Algorithm: jose.SignatureAlgorithm(jwk.Algorithm), Key: jwk}
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType(typ))
	if err != nil {
		return nil, err
	}
	payload, err := compactJSON(claims)
	if err != nil {
		return nil, err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return nil, err
	}
	text, err := signed.CompactSerialize()
	return object{"token": text}, err
}
