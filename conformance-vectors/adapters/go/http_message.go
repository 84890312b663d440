// Messages, signature fields and algorithms, on httpsign and httpsfv.

package main

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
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
}

func (m *message) signatures(maxFieldBytes int) (found []signature, err error) {
	if len(m.Trailers) > 0 || m.Target != "" {
		return nil, unsupported("trailers, or a request target apart from the URL")
	}
	inputLines, valueLines := m.header().Values("Signature-Input"), m.header().Values("Signature")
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
		s := signature{label: label, parameters: object{}}
		for _, name := range list.Params.Names() {
			s.parameters[name], _ = list.Params.Get(name)
		}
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
	return nil, unsupported("the algorithm " + jwk.Algorithm)
}

func (m *message) verify(label string, jwk *jose.JSONWebKey, answered *message) error {
	verifier, err := newVerifier(jwk)
	if err != nil {
		return err
	}
	if m.Status == 0 {
		answered = m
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
	// httpsign has no error codes, so its messages stand in for them. Any other message is a crash.
	if mentions(err, "signature verification failed") || mentions(err, "signature length") {
		return refusal("SIG_SIGNATURE")
	}
	return err
}

func (m *message) checkDigest() error {
	accepted := []string{httpsign.DigestSha256, httpsign.DigestSha512}
	err := httpsign.ValidateContentDigestHeader(m.header().Values("Content-Digest"), m.body(), accepted)
	if mentions(err, "digest mismatch") {
		return refusal("SIG_DIGEST_MISMATCH")
	}
	return err
}

func mentions(err error, words string) bool {
	return err != nil && strings.Contains(err.Error(), words)
}
