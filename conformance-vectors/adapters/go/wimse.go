// The http-sig suite: Workload Identity Tokens, and revisions -03 to -09 of the WIMSE profile.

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
	wimseFields   = []string{"content-type", "content-digest", "authorization", "txn-token"}
	workloadID    = regexp.MustCompile(`^[A-Za-z][\w+.-]*://([^/:@?#\s]+)(?:/[^?#\s]*)?$`)
	witAlgorithms = []jose.SignatureAlgorithm{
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
		Revision, Audience, Subject string
		Components                  []string
		MaxLifetime                 int64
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
	named := slices.DeleteFunc(slices.Clone(d.Keys), func(k jose.JSONWebKey) bool {
		return t.header["kid"] != nil && t.header["kid"] != k.KeyID
	})
	fitting := slices.DeleteFunc(slices.Clone(named), func(k jose.JSONWebKey) bool { return !sameAlgorithm(k.Algorithm, alg) })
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
	in.Options.Revision = cmp.Or(in.Options.Revision, "09")
	policy := &in.verifyInput.Options
	policy.MaxAge, policy.MaxLifetime = "unchecked", new(cmp.Or(in.Options.MaxLifetime, 900))
	return in.afterEarlier(in.verifyMessage)
}

func (in *wimseInput) signatureOf(m *message) (signature, error) {
	signatures, err := m.signatures(in.verifyInput.Options.MaxFieldBytes)
	signatures = slices.DeleteFunc(signatures, func(s signature) bool { return s.parameters["tag"] != wimseTag })
	labelled := slices.IndexFunc(signatures, func(s signature) bool { return s.label == "wimse" })
	switch {
	case err != nil || len(signatures) == 0:
		return signature{}, cmp.Or[error](err, refusal("SIG_NO_MATCH"))
	case in.Options.Revision < "07" && labelled >= 0:
		return signatures[labelled], nil
	case len(signatures) > 1:
		return signature{}, refusal("WIMSE_AMBIGUOUS")
	}
	return signatures[0], nil
}

func (in *wimseInput) targetOf(request *message) []string {
	switch revision := in.Options.Revision; {
	case revision < "07":
		return []string{"@method", "@request-target"}
	case revision >= "08" && request.Method == "CONNECT":
		return []string{"@method", "@authority"}
	}
	return []string{"@method", "@path", "@query"}
}

// setPolicy gives the parameter that binds the message to its peer or its request, and the value due.
func (in *wimseInput) setPolicy(m *message) (binding string, due any, err error) {
	policy, revision := &in.verifyInput.Options, in.Options.Revision
	policy.Components = append([]string{witField}, in.Options.Components...)
	if m.Status == 0 {
		policy.Components, policy.ComponentsIfPresent = append(policy.Components, in.targetOf(m)...), wimseFields
		policy.RequiredParameters = []string{"wimse-aud"}
		return "wimse-aud", in.Options.Audience, nil
	}
	policy.Components, policy.ComponentsIfPresent = append(policy.Components, "@status"), wimseFields[:2]
	for _, name := range in.targetOf(in.Request) {
		policy.Components = append(policy.Components, name+";req")
	}
	asked, err := in.signatureOf(in.Request)
	if revision >= "04" && (revision != "06" || asked.parameters["wimse-sign-response"] == true) {
		policy.RequiredParameters = []string{"wimse-req-nonce"}
	}
	return "wimse-req-nonce", asked.parameters["nonce"], earlierRefused(err)
}

func (in *wimseInput) verifyMessage(m *message) (any, error) {
	s, err := in.signatureOf(m)
	binding, due, policyErr := in.setPolicy(m)
	if err := cmp.Or(err, policyErr); err != nil {
		return nil, err
	} else if m.header().Values(witField) == nil {
		return nil, refusal("WIT_MISSING")
	}
	w, err := in.readWit(strings.Join(m.header().Values(witField), ", "))
	coversPath := slices.Contains(s.components, "@path") || slices.Contains(s.components, "@query")
	switch {
	case err != nil:
		return nil, err
	case s.parameters["keyid"] != nil || s.parameters["alg"] != nil:
		return nil, refusal("WIMSE_PARAMETER_FORBIDDEN")
	case !isAbsentOr[string](s.parameters[binding]):
		return nil, refusal("SIG_PARAMETER_TYPE")
	case coversPath && slices.Contains(in.targetOf(m), "@authority"):
		return nil, refusal("WIMSE_COMPONENT_FORBIDDEN")
	}
	isBound := s.parameters[binding] == nil || s.parameters[binding] == due
	switch err := cmp.Or(in.checkCoverage(m, s), in.checkParameters(s), in.checkCryptography(m, s, &w.key)); {
	case err != nil:
		return nil, err
	case !isBound && m.Status == 0:
		return nil, refusal("WIMSE_AUDIENCE")
	case !isBound:
		return nil, refusal("WIMSE_REQUEST_NONCE")
	case m.Status != 0 && w.sub != in.Options.Subject:
		return nil, refusal("WIMSE_SUBJECT")
	case in.Options.Revision < "07":
		return object{"sub": w.sub}, in.useNonce(w.sub, s)
	}
	return object{"sub": w.sub}, in.useNonce(nil, s)
}
