// The http-sig suite: Workload Identity Tokens, and requests under revision -09 of the WIMSE profile.

package main

import (
	"cmp"
	"crypto/ecdsa"
	"regexp"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

const wimseTag, witField = "wimse-workload-to-workload", "workload-identity-token"

var (
	wimseComponents = []string{"@method", "@path", "@query", witField}
	wimseFields     = []string{"content-type", "content-digest", "authorization", "txn-token"}
	workloadID      = regexp.MustCompile(`^[A-Za-z][\w+.-]*://([^/:@?#\s]+)(?:/[^?#\s]*)?$`)
	witAlgorithms   = []jose.SignatureAlgorithm{
		jose.EdDSA, "Ed25519", jose.ES256, jose.ES384, jose.ES512,
		jose.PS256, jose.PS384, jose.PS512, jose.RS256, jose.RS384, jose.RS512,
	}
	curves = map[string]string{"ES256": "P-256", "ES384": "P-384", "ES512": "P-521"}
)

type trustDomain struct {
	Keys       []jose.JSONWebKey
	Issuer     string
	Algorithms []string
}

func (d *trustDomain) allows(alg string) bool {
	return slices.Contains(witAlgorithms, jose.SignatureAlgorithm(alg)) &&
		(d.Algorithms == nil || slices.Contains(d.Algorithms, alg))
}

type wimseInput struct {
	verifyInput
	Token        string
	TrustDomains map[string]trustDomain
	Options      struct {
		Revision, Audience string
		Components         []string
		MaxLifetime        int64
	}
}

type wit struct {
	Iss string  `json:"iss"`
	Iat float64 `json:"iat"`
	Nbf float64 `json:"nbf"`
	Exp float64 `json:"exp"`
	Cnf struct {
		Jwk object `json:"jwk"`
	} `json:"cnf"`
	sub, domain string
	key         jose.JSONWebKey
}

func (d *trustDomain) authenticate(t *token) error {
	alg, _ := t.header["alg"].(string)
	if alg == "Ed25519" {
		return unsupported("go-jose lacks the algorithm name Ed25519")
	}
	named := slices.DeleteFunc(slices.Clone(d.Keys), func(k jose.JSONWebKey) bool {
		return t.header["kid"] != nil && t.header["kid"] != k.KeyID
	})
	fitting := slices.DeleteFunc(slices.Clone(named), func(k jose.JSONWebKey) bool { return k.Algorithm != alg })
	switch {
	case len(named) == 0 || len(fitting) > 1:
		return refusal("WIT_KEY_UNKNOWN")
	case len(fitting) == 0 || !d.allows(alg):
		return refusal("WIT_ALGORITHM")
	}
	return t.verify(&fitting[0])
}

func (in *wimseInput) readWit(text string) (*wit, error) {
	t, w := &token{text: text, prefix: "WIT"}, &wit{}
	if err := t.open([]string{"wit+jwt"}, witAlgorithms, 8192); err != nil {
		return nil, err
	}
	w.sub, _ = t.claims["sub"].(string)
	parts := workloadID.FindStringSubmatch(w.sub)
	if parts == nil {
		return nil, refusal("WIT_SUBJECT")
	}
	w.domain = strings.ToLower(parts[1])
	domain, isTrusted := in.TrustDomains[w.domain]
	if !isTrusted {
		return nil, refusal("WIT_TRUST_DOMAIN")
	}
	if err := domain.authenticate(t); err != nil {
		return nil, err
	}
	if t.read(w, []string{"exp"}, nil) != nil {
		return nil, refusal("WIT_CLAIM")
	}

	alg, _ := w.Cnf.Jwk["alg"].(string)
	jwk, err := compactJSON(w.Cnf.Jwk)
	isPublic := err == nil && w.key.UnmarshalJSON(jwk) == nil && w.key.IsPublic()
	point, isEC := w.key.Key.(*ecdsa.PublicKey)
	switch {
	case domain.Issuer != "" && w.Iss != domain.Issuer:
		return nil, refusal("WIT_ISSUER")
	case w.Cnf.Jwk != nil && !domain.allows(alg):
		return nil, refusal("WIT_CONFIRMATION_ALGORITHM")
	case !isPublic, isEC != (curves[alg] != ""), isEC && point.Params().Name != curves[alg]:
		return nil, refusal("WIT_CONFIRMATION_KEY")
	case float64(in.Now-30) >= w.Exp:
		return nil, refusal("WIT_EXPIRED")
	case float64(in.Now+30) < max(w.Iat, w.Nbf):
		return nil, refusal("WIT_NOT_YET_VALID")
	}
	return w, nil
}

func verifyWit(in *wimseInput) (any, error) {
	w, err := in.readWit(in.Token)
	if err != nil {
		return nil, err
	}
	return object{"sub": w.sub, "trustDomain": w.domain}, nil
}

func verifyWimse(in *wimseInput) (any, error) {
	if cmp.Or(in.Options.Revision, "09") != "09" || in.Message.Status != 0 || in.Message.Method == "CONNECT" {
		return nil, unsupported("a WIMSE response, CONNECT, or a revision before -09")
	}
	policy := &in.verifyInput.Options
	policy.Components, policy.ComponentsIfPresent = slices.Concat(wimseComponents, in.Options.Components), wimseFields
	policy.RequiredParameters = []string{"wimse-aud"}
	policy.MaxAge, policy.MaxLifetime = "unchecked", new(cmp.Or(in.Options.MaxLifetime, 900))
	return in.afterEarlier(in.verifyRequest)
}

func (in *wimseInput) verifyRequest(m *message) (any, error) {
	signatures, err := m.signatures(in.verifyInput.Options.MaxFieldBytes)
	signatures = slices.DeleteFunc(signatures, func(s signature) bool { return s.parameters["tag"] != wimseTag })
	switch {
	case err != nil:
		return nil, err
	case len(signatures) == 0:
		return nil, refusal("SIG_NO_MATCH")
	case len(signatures) > 1:
		return nil, refusal("WIMSE_AMBIGUOUS")
	case m.header().Values(witField) == nil:
		return nil, refusal("WIT_MISSING")
	}
	s := signatures[0]
	w, err := in.readWit(strings.Join(m.header().Values(witField), ", "))
	switch {
	case err != nil:
		return nil, err
	case s.parameters["keyid"] != nil || s.parameters["alg"] != nil:
		return nil, refusal("WIMSE_PARAMETER_FORBIDDEN")
	case !isAbsentOr[string](s.parameters["wimse-aud"]):
		return nil, refusal("SIG_PARAMETER_TYPE")
	}
	if err := cmp.Or(in.checkCoverage(m, s), in.checkParameters(s), in.checkCryptography(m, s, &w.key)); err != nil {
		return nil, err
	}
	if s.parameters["wimse-aud"] != in.Options.Audience {
		return nil, refusal("WIMSE_AUDIENCE")
	}
	return object{"sub": w.sub}, in.useNonce(s)
}
