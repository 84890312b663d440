// Signatures over plain bytes, which go-jose does not offer, and JSON without HTML escapes.

package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"math/big"

	"github.com/go-jose/go-jose/v4"
)

func compactJSON(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(buffer.Bytes()), err
}

// signBytes gives an ECDSA signature as r then s, the form of both JWS and RFC 9421.
func signBytes(jwk *jose.JSONWebKey, message []byte) ([]byte, error) {
	if key, ok := jwk.Key.(ed25519.PrivateKey); ok {
		return ed25519.Sign(key, message), nil
	}
	key, ok := jwk.Key.(*ecdsa.PrivateKey)
	if !ok || jwk.Algorithm != "ES256" {
		return nil, unsupported("signing with " + jwk.Algorithm)
	}
	r, s, err := ecdsa.Sign(rand.Reader, key, digest(string(message)))
	if err != nil {
		return nil, err
	}
	return append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...), nil
}

func verifyBytes(jwk *jose.JSONWebKey, message, signature []byte) bool {
	if key, ok := jwk.Key.(ed25519.PublicKey); ok {
		return ed25519.Verify(key, message, signature)
	}
	key, ok := jwk.Key.(*ecdsa.PublicKey)
	if !ok || len(signature) != 64 {
		return false
	}
	r, s := new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])
	return ecdsa.Verify(key, digest(string(message)), r, s)
}
