// Messages, signature fields and algorithms, on httpsign and httpsfv.

package main

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dunglas/httpsfv"
	"github.com/go-jose/go-jose/v4"
	"github.com/yaronf/httpsign"
)

type line = [2]string

type message struct {
	Method, URL, Target, Body string
	Status                    int
	Headers, Trailers         []line
}

func (m *message) header() http.Header {
	header := http.Header{}
	for _, line := range m.Headers {
		header.Add(line[0], line[1])
	}
	return header
}

func (m *message) body() *io.ReadCloser {
	return new(io.NopCloser(strings.NewReader(m.Body)))
}

func (m *message) request() (*http.Request, error) {
	request, err := http.NewRequest(m.Method, m.URL, *m.body())
	if err == nil {
		request.Header = m.header()
	}
	return request, err
}

type signature struct {
	label      string
	components []string
	parameters object
	input      httpsfv.InnerList
	value      []byte
}

func (m *message) signatures(maxFieldBytes int) (found []signature, err error) {
	lines := m.Headers
	if linesOf(lines, "signature-input") == nil {
		lines = m.Trailers
	}
	inputLines, valueLines := linesOf(lines, "signature-input"), linesOf(lines, "signature")
	inputs, inputErr := httpsfv.UnmarshalDictionary(inputLines)
	values, valueErr := httpsfv.UnmarshalDictionary(valueLines)
	switch {
	case inputLines == nil:
		return nil, refusal("SIG_MISSING")
	case max(len(strings.Join(inputLines, ", ")), len(strings.Join(valueLines, ", "))) > maxFieldBytes:
		return nil, refusal("SIG_FIELD_TOO_LARGE")
	case inputErr != nil || valueErr != nil:
		return nil, refusal("SIG_FIELD_MALFORMED")
	case len(inputLines) > len(inputs.Names()):
		// httpsfv keeps the last of two members with one name, so only a repeat across lines shows.
		return nil, refusal("SIG_LABEL_REPEATED")
	case len(inputs.Names()) != len(values.Names()):
		return nil, refusal("SIG_LABEL_UNPAIRED")
	}
	for _, label := range inputs.Names() {
		member, _ := inputs.Get(label)
		value, isPaired := values.Get(label)
		list, isList := member.(httpsfv.InnerList)
		item, _ := value.(httpsfv.Item)
		if _, isBytes := item.Value.([]byte); !isPaired {
			return nil, refusal("SIG_LABEL_UNPAIRED")
		} else if !isList || !isBytes {
			return nil, refusal("SIG_FIELD_MALFORMED")
		}
		s := signature{label: label, parameters: parametersOf(list.Params), input: list, value: item.Value.([]byte)}
		for _, component := range list.Items {
			text, err := httpsfv.Marshal(component)
			if err != nil {
				return nil, err
			}
			s.components = append(s.components, strings.Replace(text, `"`, "", 2))
		}
		found = append(found, s)
	}
	return found, nil
}

// The names that RFC 9421 §6.2.2 registers, by JWS name.
var algorithmNames = map[string]string{
	"EdDSA": "ed25519",
	"ES256": "ecdsa-p256-sha256",
	"ES384": "ecdsa-p384-sha384",
	"HS256": "hmac-sha256",
	"PS512": "rsa-pss-sha512",
	"RS256": "rsa-v1_5-sha256",
}

// newVerifier gives nil for an algorithm on which httpsign has no opinion.
func newVerifier(jwk *jose.JSONWebKey) (*httpsign.Verifier, error) {
	// httpsign would judge time by the system's clock, so the caller does that.
	config, fields := httpsign.NewVerifyConfig().SetVerifyCreated(false).SetRejectExpired(false), httpsign.Headers()
	switch jwk.Algorithm {
	case "EdDSA":
		return httpsign.NewEd25519Verifier(jwk.Key.(ed25519.PublicKey), config, fields)
	case "ES256":
		return httpsign.NewP256Verifier(*jwk.Key.(*ecdsa.PublicKey), config, fields)
	case "ES384":
		return httpsign.NewP384Verifier(*jwk.Key.(*ecdsa.PublicKey), config, fields)
	case "RS256":
		return httpsign.NewRSAVerifier(*jwk.Key.(*rsa.PublicKey), config, fields)
	}
	// httpsign takes a PSS salt of any length, where RFC 9421 §3.3.1 fixes it, and no short HMAC key.
	return nil, nil
}

func (in *baseInput) checkSignature(m *message, s signature, jwk *jose.JSONWebKey) error {
	if named := s.parameters["alg"]; named != nil && named != algorithmNames[jwk.Algorithm] {
		return refusal("SIG_ALGORITHM")
	}
	base, err := in.baseOf(m, s.input)
	if err != nil {
		return err
	}
	isValid := verifyBytes(jwk, []byte(base), s.value)
	if err := in.compareWithLibrary(m, s.label, jwk, isValid); err != nil || isValid {
		return err
	}
	return refusal("SIG_SIGNATURE")
}

// compareWithLibrary gets a second opinion, for the messages that httpsign can represent.
func (in *baseInput) compareWithLibrary(m *message, label string, jwk *jose.JSONWebKey, isValid bool) error {
	verifier, err := newVerifier(jwk)
	answered := in.Request
	if m.Status == 0 {
		answered = m
	}
	if verifier == nil || answered == nil || answered.Target != "" || m.Trailers != nil || in.StructuredFields != nil {
		return err
	}
	request, err := answered.request()
	if err != nil {
		return err
	}
	if m.Status == 0 {
		err = httpsign.VerifyRequest(label, *verifier, request)
	} else {
		response := &http.Response{StatusCode: m.Status, Header: m.header(), Body: *m.body()}
		err = httpsign.VerifyResponse(label, *verifier, response, request)
	}
	if (err == nil) != isValid {
		return fmt.Errorf("httpsign reaches another verdict: %v", err)
	}
	return nil
}

// checkDigests gives the names of the members that were checked: all known ones, or only the one.
func checkDigests(lines []string, content string, only any) (names []string, err error) {
	members, err := httpsfv.UnmarshalDictionary(lines)
	if err != nil {
		return nil, refusal("SIG_FIELD_MALFORMED")
	}
	for _, name := range members.Names() {
		hash, isKnown := map[string]crypto.Hash{"sha-256": crypto.SHA256, "sha-512": crypto.SHA512}[name]
		if !isKnown || only != nil && only != name {
			continue
		}
		member, _ := members.Get(name)
		item, _ := member.(httpsfv.Item)
		hasher := hash.New()
		hasher.Write([]byte(content))
		if value, ok := item.Value.([]byte); !ok {
			return nil, refusal("SIG_FIELD_MALFORMED")
		} else if !bytes.Equal(value, hasher.Sum(nil)) {
			return nil, refusal("SIG_DIGEST_MISMATCH")
		}
		names = append(names, name)
	}
	if names == nil {
		return nil, refusal("SIG_DIGEST_UNSUPPORTED")
	}
	return names, nil
}

func verifyDigest(in *struct{ Content, Value string }) (any, error) {
	return checkDigests([]string{in.Value}, in.Content, nil)
}

func (m *message) checkContent(s signature) error {
	isCovered := m.Body == ""
	for _, item := range s.input.Items {
		if parameters := parametersOf(item.Params); item.Value == "content-digest" && parameters["req"] == nil {
			if _, err := checkDigests(m.field("content-digest", parameters), m.Body, parameters["key"]); err != nil {
				return err
			}
			isCovered = true
		}
	}
	if !isCovered {
		return refusal("SIG_BODY_NOT_COVERED")
	}
	return nil
}

func mentions(err error, words string) bool {
	return err != nil && strings.Contains(err.Error(), words)
}
