// Signatures over plain bytes, which go-jose does not offer, and JSON without HTML escapes.

package main

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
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

// verifyBytes takes the algorithms of JWS, which include all those of RFC 9421 §3.3.
func verifyBytes(jwk *jose.JSONWebKey, message, signature []byte) bool {
	if key, ok := jwk.Key.(ed25519.PublicKey); ok {
		return ed25519.Verify(key, message, signature)
	}
	hash := map[string]crypto.Hash{"256": crypto.SHA256, "384": crypto.SHA384, "512": crypto.SHA512}[jwk.Algorithm[2:]]
	hasher := hash.New()
	hasher.Write(message)
	switch key := jwk.Key.(type) {
	case []byte:
		mac := hmac.New(hash.New, key)
		mac.Write(message)
		return hmac.Equal(mac.Sum(nil), signature)
	case *rsa.PublicKey:
		if jwk.Algorithm[0] == 'P' {
			return rsa.VerifyPSS(key, hash, hasher.Sum(nil), signature, &rsa.PSSOptions{SaltLength: hash.Size()}) == nil
		}
		return rsa.VerifyPKCS1v15(key, hash, hasher.Sum(nil), signature) == nil
	case *ecdsa.PublicKey:
		half := len(signature) / 2
		r, s := new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:])
		return len(signature) == (key.Params().BitSize+7)/8*2 && ecdsa.Verify(key, hasher.Sum(nil), r, s)
	}
	return false
}
