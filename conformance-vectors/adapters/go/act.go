// The act suite.

package main

import (
	"maps"
	"reflect"
	"slices"

	"github.com/go-jose/go-jose/v4"
)

const actType = "act+jwt"

type actInput struct {
	verifier
	Token                          string
	Chain, Mandate, TrustedIssuers []string
	Input, Output                  *string
	DidKey                         bool
	DidWeb                         *web
	X509                           *pki
	Options                        struct {
		ClockTolerance               int64
		MaxTokenBytes, MaxChainDepth int
		Algorithms                   []jose.SignatureAlgorithm
		Subject                      string
		RefuseLate                   bool
	}
}

func (in *actInput) setDefaults() {
	o := &in.Options
	o.ClockTolerance, o.MaxTokenBytes, o.MaxChainDepth = 30, 65536, 10
	o.Algorithms = []jose.SignatureAlgorithm{jose.EdDSA, jose.ES256}
}

func (in *actInput) read(text string, isRecord bool) (*act, error) {
	a := &act{token: token{text: text, prefix: "ACT"}}
	if err := a.open([]string{actType}, in.Options.Algorithms, in.Options.MaxTokenBytes); err != nil {
		return nil, err
	}
	return a, a.checkClaims(isRecord)
}

func checkLink(child *act, ancestors []*act) error {
	entries := child.Del.Chain
	if len(ancestors) == 0 {
		if len(entries) > 0 {
			return refusal("ACT_CHAIN_INCOMPLETE")
		}
		return nil
	}
	parent, last := ancestors[len(ancestors)-1], len(entries)-1
	switch {
	case !parent.has("del"):
		return refusal("ACT_NOT_DELEGABLE")
	case last < 0 || entries[last].Jti != parent.Jti || !slices.Equal(entries[:last], parent.Del.Chain):
		return refusal("ACT_CHAIN_MISMATCH")
	case child.Iss != parent.Sub || entries[last].Delegator != parent.Sub:
		return refusal("ACT_CHAIN_DELEGATOR")
	case len(entries) > min(parent.Del.MaxDepth, child.Del.MaxDepth):
		return refusal("ACT_DEPTH_EXCEEDED")
	case slices.ContainsFunc(ancestors, func(a *act) bool { return a.Iss == child.Iss && a.Jti == child.Jti }):
		return refusal("ACT_CHAIN_DUPLICATE")
	}
	return nil
}

func (in *actInput) checkParties(issuer string, leaf *act) error {
	switch {
	case !slices.Contains(in.TrustedIssuers, issuer):
		return refusal("ACT_ISSUER_UNTRUSTED")
	case !leaf.Aud.Contains(in.Audience):
		return refusal("ACT_AUDIENCE")
	case in.Options.Subject != "" && leaf.Sub != in.Options.Subject:
		return refusal("ACT_SUBJECT")
	}
	return nil
}

// verifyChain checks everything but time, and gives the links root first.
func (in *actInput) verifyChain(texts []string) (chain []*act, err error) {
	switch {
	case len(texts) == 0:
		return nil, refusal("ACT_MANDATE_MISSING")
	case len(texts)-1 > in.Options.MaxChainDepth:
		return nil, refusal("ACT_CHAIN_TOO_LONG")
	}
	for _, text := range slices.Backward(texts) {
		link, err := in.read(text, false)
		if err == nil {
			err = checkLink(link, chain)
		}
		if err != nil {
			return nil, err
		}
		chain = append(chain, link)
	}
	// Each link's audience must lie within its parent's, so the leaf's speaks for all.
	if err := in.checkParties(chain[0].Iss, chain[len(chain)-1]); err != nil {
		return nil, err
	}
	for hop, link := range chain {
		jwk, err := in.authenticate(&link.token, link.Iss)
		if err != nil {
			return nil, err
		}
		if hop == 0 {
			continue
		}
		signature, ok := decode(link.Del.Chain[hop-1].Sig)
		if !ok || !verifyBytes(jwk, digest(chain[hop-1].text), signature) {
			return nil, refusal("ACT_CHAIN_SIGNATURE")
		}
		if err := link.checkNarrows(chain[hop-1]); err != nil {
			return nil, err
		}
	}
	return chain, nil
}

func verifyMandate(in *actInput) (any, error) {
	chain, err := in.verifyChain(in.Chain)
	if err != nil {
		return nil, err
	}
	for _, link := range chain {
		switch {
		case in.Now-in.Options.ClockTolerance >= link.Exp:
			return nil, refusal("ACT_EXPIRED")
		case in.Now+in.Options.ClockTolerance < max(link.Iat, link.Nbf):
			return nil, refusal("ACT_NOT_YET_VALID")
		}
	}
	return chain[len(chain)-1].claims, nil
}

func (in *actInput) checkOrigin(record *act) error {
	if in.Mandate == nil {
		return in.checkParties(record.Iss, record)
	}
	chain, err := in.verifyChain(in.Mandate)
	if err != nil {
		return err
	}
	repeated := maps.Clone(record.claims)
	maps.DeleteFunc(repeated, func(name string, _ any) bool { return slices.Contains(executionClaims, name) })
	if !reflect.DeepEqual(repeated, chain[len(chain)-1].claims) {
		return refusal("ACT_RECORD_MISMATCH")
	}
	return nil
}

func verifyRecord(in *actInput) (any, error) {
	record, err := in.read(in.Token, true)
	if err != nil {
		return nil, err
	}
	if err := in.checkOrigin(record); err != nil {
		return nil, err
	}
	if _, err := in.authenticate(&record.token, record.Sub); err != nil {
		return nil, err
	}
	differs := func(data, hash *string) bool {
		return data != nil && (hash == nil || *hash != base64url.EncodeToString(digest(*data)))
	}
	start := max(record.Iat, record.Nbf)
	for _, text := range in.Mandate {
		link, err := in.read(text, false)
		if err != nil {
			return nil, err
		}
		start = max(start, link.Iat, link.Nbf)
	}
	tolerance := in.Options.ClockTolerance
	late := record.ExecTs-tolerance >= record.Exp
	switch {
	case !record.grants(record.ExecAct):
		return nil, refusal("ACT_ACTION_NOT_GRANTED")
	case record.ExecTs+tolerance < start:
		return nil, refusal("ACT_RECORD_EARLY")
	case slices.Contains(record.Pred, record.Jti):
		return nil, refusal("ACT_CYCLE")
	case len(slices.Compact(slices.Sorted(slices.Values(record.Pred)))) < len(record.Pred):
		return nil, refusal("ACT_PREDECESSOR_REPEATED")
	case record.ExecTs > in.Now+tolerance:
		return nil, refusal("ACT_RECORD_FUTURE")
	case late && in.Options.RefuseLate:
		return nil, refusal("ACT_RECORD_LATE")
	case differs(in.Input, record.InpHash):
		return nil, refusal("ACT_INPUT_HASH")
	case differs(in.Output, record.OutHash):
		return nil, refusal("ACT_OUTPUT_HASH")
	}
	return object{"claims": record.claims, "late": late}, nil
}

type mintInput struct {
	actInput
	Claims, Execution object
	Key               *jose.JSONWebKey
}

func issueMandate(in *mintInput) (any, error) {
	return mint(in.Claims, in.Key, actType)
}

func delegateMandate(in *mintInput) (any, error) {
	parent, err := in.read(in.Chain[0], false)
	if err != nil {
		return nil, err
	}
	signature, err := signBytes(in.Key, digest(parent.text))
	if err != nil {
		return nil, err
	}
	entry := delegationEntry{Delegator: parent.Sub, Jti: parent.Jti, Sig: base64url.EncodeToString(signature)}
	chain := append(parent.Del.Chain, entry)
	in.Claims["del"] = delegation{Depth: len(chain), MaxDepth: parent.Del.MaxDepth, Chain: chain}
	return mint(in.Claims, in.Key, actType)
}

func createRecord(in *mintInput) (any, error) {
	mandate, err := in.read(in.Chain[0], false)
	if err != nil {
		return nil, err
	}
	maps.Copy(mandate.claims, in.Execution)
	return mint(mandate.claims, in.Key, actType)
}
