// The http-sig suite: verifying under RFC 9421.

package main

import (
	"cmp"
	"slices"

	"github.com/go-jose/go-jose/v4"
)

var stringParameters = []string{"nonce", "alg", "keyid", "tag"}

type verifyInput struct {
	baseInput
	Earlier []message
	Keys    []jose.JSONWebKey
	Now     int64
	Options struct {
		Components, ComponentsIfPresent, RequiredParameters, Algorithms []string
		Tag, Label, Replay, Content                                     string
		MaxAge                                                          any // seconds, or "unchecked"
		MaxLifetime                                                     *int64
		ClockTolerance                                                  int64
		MaxFieldBytes, MaxSignatures, MaxComponents                     int
	}
	nonces [][2]any
}

func (in *verifyInput) setDefaults() {
	o := &in.Options
	o.MaxAge, o.ClockTolerance, o.MaxFieldBytes, o.MaxSignatures, o.MaxComponents = 300.0, 30, 16384, 8, 64
}

func verifySignature(in *verifyInput) (any, error) {
	return in.afterEarlier(in.verify)
}

func (in *verifyInput) afterEarlier(verify func(*message) (any, error)) (any, error) {
	for _, earlier := range in.Earlier {
		if _, err := verify(&earlier); err != nil {
			return nil, earlierRefused(err)
		}
	}
	return verify(&in.Message)
}

func (in *verifyInput) verify(m *message) (any, error) {
	o := in.Options
	signatures, err := m.signatures(o.MaxFieldBytes)
	if err != nil {
		return nil, err
	}
	if len(signatures) > o.MaxSignatures {
		return nil, refusal("SIG_TOO_MANY_SIGNATURES")
	}
	signatures = slices.DeleteFunc(signatures, func(s signature) bool {
		return o.Label != "" && s.label != o.Label || o.Tag != "" && s.parameters["tag"] != o.Tag
	})
	if len(signatures) == 0 {
		return nil, refusal("SIG_NO_MATCH")
	}
	var first error
	for _, s := range signatures {
		err := cmp.Or(in.checkCoverage(m, s), in.checkParameters(s))
		index := slices.IndexFunc(in.Keys, func(k jose.JSONWebKey) bool { return k.KeyID == s.parameters["keyid"] })
		if err == nil && index >= 0 {
			if err = in.checkCryptography(m, s, &in.Keys[index]); err == nil {
				return object{"label": s.label, "components": s.components}, in.useNonce(s.parameters["keyid"], s)
			}
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or[error](first, refusal("SIG_KEY_UNKNOWN"))
}

func (in *verifyInput) checkCoverage(m *message, s signature) error {
	isUncovered := func(name string) bool { return !slices.Contains(s.components, name) }
	isUncoveredField := func(name string) bool { return m.header().Values(name) != nil && isUncovered(name) }
	switch o := in.Options; {
	case len(s.components) > o.MaxComponents:
		return refusal("SIG_TOO_MANY_COMPONENTS")
	case slices.ContainsFunc(o.Components, isUncovered), slices.ContainsFunc(o.ComponentsIfPresent, isUncoveredField):
		return refusal("SIG_NOT_COVERED")
	}
	return nil
}

func isAbsentOr[T any](value any) bool {
	_, ok := value.(T)
	return ok || value == nil
}

func (in *verifyInput) checkParameters(s signature) error {
	o, p := in.Options, s.parameters
	maxAge, checksAge := o.MaxAge.(float64)
	created, hasCreated := p["created"].(int64)
	expires, hasExpires := p["expires"].(int64)
	isNotString := func(name string) bool { return !isAbsentOr[string](p[name]) }
	switch {
	case !isAbsentOr[int64](p["created"]), !isAbsentOr[int64](p["expires"]),
		slices.ContainsFunc(stringParameters, isNotString):
		return refusal("SIG_PARAMETER_TYPE")
	case slices.ContainsFunc(o.RequiredParameters, func(name string) bool { return p[name] == nil }),
		checksAge && !hasCreated,
		o.MaxLifetime != nil && !(hasCreated && hasExpires),
		o.Replay == "" && p["nonce"] == nil:
		return refusal("SIG_PARAMETER_MISSING")
	case created > in.Now+o.ClockTolerance:
		return refusal("SIG_NOT_YET_VALID")
	case hasExpires && expires < created, o.MaxLifetime != nil && expires-created > *o.MaxLifetime:
		return refusal("SIG_LIFETIME")
	case hasExpires && in.Now > expires+o.ClockTolerance:
		return refusal("SIG_EXPIRED")
	case checksAge && in.Now > created+int64(maxAge)+o.ClockTolerance:
		return refusal("SIG_TOO_OLD")
	}
	return nil
}

func (in *verifyInput) checkCryptography(m *message, s signature, jwk *jose.JSONWebKey) error {
	if allowed := in.Options.Algorithms; allowed != nil && !slices.Contains(allowed, jwk.Algorithm) {
		return refusal("SIG_ALGORITHM")
	}
	if err := in.checkSignature(m, s, jwk); err != nil || in.Options.Content != "" {
		return err
	}
	return m.checkContent(s)
}

func (in *verifyInput) useNonce(sender any, s signature) error {
	nonce := [2]any{sender, s.parameters["nonce"]}
	if in.Options.Replay == "" && slices.Contains(in.nonces, nonce) {
		return refusal("SIG_REPLAY")
	}
	in.nonces = append(in.nonces, nonce)
	return nil
}
