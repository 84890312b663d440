// Finds a signer's key: in the keyring, in a did:key, in a did:web document, or in a certificate.

package main

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"filippo.io/edwards25519"
	"github.com/go-jose/go-jose/v4"
	"github.com/mr-tron/base58"
)

var (
	didWeb     = regexp.MustCompile(`(?i)^did:web:((?:[a-z0-9-]+\.)*[a-z][a-z0-9-]*(?:%3A\d+)?)((?::[\w.-]+)*)$`)
	dotSegment = regexp.MustCompile(`:\.\.?(:|$)`)
	portColon  = strings.NewReplacer("%3A", ":", "%3a", ":")
)

func (in *actInput) authenticate(t *token, signer string) (*jose.JSONWebKey, error) {
	kid, _ := t.header["kid"].(string)
	did, fragment, _ := strings.Cut(kid, "#")
	var found *ownedKey
	var err error
	switch {
	case slices.ContainsFunc(in.Keys.Keys, func(k ownedKey) bool { return k.jwk.KeyID == kid }):
	case in.DidKey && did == "did:key:"+fragment:
		if found = keyOf(fromMultibase(fragment), did); found == nil {
			err = refusal("ACT_DID_MALFORMED")
		}
	case in.DidWeb != nil && did == signer && strings.HasPrefix(did, "did:web:"):
		found, err = in.DidWeb.resolve(did, fragment)
	case in.X509 != nil && t.header["x5c"] != nil:
		found, err = in.X509.resolve(t.header["x5c"], signer, in.Now)
	}
	if err != nil {
		return nil, err
	}
	v := in.verifier
	if found != nil {
		found.jwk.KeyID = kid
		found.validity.Compromised = slices.ContainsFunc(v.Keys.Keys, func(k ownedKey) bool {
			return k.validity.Compromised && reflect.DeepEqual(k.jwk.Key, found.jwk.Key)
		})
		v.Keys.Keys = []ownedKey{*found}
	}
	return v.authenticate(t, signer)
}

// keyOf gives nil for anything but a public key of Ed25519 or ECDSA.
func keyOf(key crypto.PublicKey, owner string) *ownedKey {
	found := &ownedKey{jwk: jose.JSONWebKey{Key: key, Algorithm: "EdDSA"}}
	found.validity.Owner = owner
	if is[*ecdsa.PublicKey](key) {
		found.jwk.Algorithm = "ES256"
	} else if !is[ed25519.PublicKey](key) {
		return nil
	}
	return found
}

func fromMultibase(text string) crypto.PublicKey {
	digits, isBase58 := strings.CutPrefix(text, "z")
	data, err := base58.Decode(digits)
	if !isBase58 || err != nil {
		return nil
	}
	if compressed, ok := bytes.CutPrefix(data, []byte{0x80, 0x24}); ok {
		if x, y := elliptic.UnmarshalCompressed(elliptic.P256(), compressed); x != nil {
			return &ecdsa.PublicKey{Curve: elliptic.P256(), X: x, Y: y}
		}
	}
	key, ok := bytes.CutPrefix(data, []byte{0xed, 0x01})
	point, err := new(edwards25519.Point).SetBytes(key)
	if !ok || err != nil || point.MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 1 {
		return nil
	}
	return ed25519.PublicKey(key)
}

type web struct {
	Hosts     []string
	Documents map[string]struct {
		ID                                  string
		AssertionMethod, VerificationMethod []any
	}
}

func (w *web) resolve(did, fragment string) (*ownedKey, error) {
	parts := didWeb.FindStringSubmatch(did)
	if parts == nil || dotSegment.MatchString(did) {
		return nil, refusal("ACT_DID_MALFORMED")
	}
	host, path := portColon.Replace(parts[1]), cmp.Or(strings.ReplaceAll(parts[2], ":", "/"), "/.well-known")
	document, exists := w.Documents["https://"+host+path+"/did.json"]
	switch {
	case !slices.Contains(w.Hosts, host):
		return nil, refusal("ACT_DID_HOST")
	case !exists:
		return nil, refusal("ACT_DID_UNAVAILABLE")
	case document.ID != did:
		return nil, refusal("ACT_DID_DOCUMENT")
	}
	isID := func(id any) bool { return id == did+"#"+fragment || id == "#"+fragment }
	methods := document.AssertionMethod
	if slices.ContainsFunc(methods, isID) {
		methods = document.VerificationMethod
	}
	for _, method := range methods {
		if isID(objectAt(method)["id"]) {
			return fromMethod(method, did)
		}
	}
	return nil, nil
}

func fromMethod(value any, did string) (*ownedKey, error) {
	var method struct {
		PublicKeyJwk       jose.JSONWebKey
		PublicKeyMultibase string
		Expires, Revoked   *time.Time
	}
	data, err := json.Marshal(value)
	err = cmp.Or(err, json.Unmarshal(data, &method))
	found := cmp.Or(keyOf(method.PublicKeyJwk.Key, did), keyOf(fromMultibase(method.PublicKeyMultibase), did))
	if err != nil || found == nil {
		return nil, refusal("ACT_DID_DOCUMENT")
	}
	for _, end := range []*time.Time{method.Expires, method.Revoked} {
		if end != nil {
			found.endBy(end.Unix())
		}
	}
	return found, nil
}

func (k *ownedKey) endBy(end int64) {
	if k.validity.NotAfter == nil || end < *k.validity.NotAfter {
		k.validity.NotAfter = &end
	}
}
