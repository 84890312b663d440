// The mcp-bind suite: receipts, approvals and revocations.

package main

import (
	stdjson "encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type statementInput struct {
	Trust struct {
		Keys                 []ownedKey
		Approvers, Operators []string
	}
	Now                                           int64
	Chain                                         []string
	Ect, Reply, Token, Audience, ID, Action, Salt string
	Arguments                                     object
}

func unverifiedClaims(text string) object {
	claims, _ := decodeObject(strings.Split(text, ".")[1])
	return claims
}

func hashOf(text string) string {
	return base64url.EncodeToString(digest(text))
}

func hashOfJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	if err == nil {
		err = (*jsontext.Value)(&data).Canonicalize()
	}
	return hashOf(string(data)), err
}

func names(audience, name any) bool {
	list, _ := audience.([]any)
	return audience == name || slices.Contains(list, name)
}

func repeats(claims, expected object) bool {
	for name, value := range expected {
		if !reflect.DeepEqual(claims[name], value) {
			return false
		}
	}
	return true
}

// signedClaims gives nil unless the token has this type and was signed by a key of its `iss`.
func (in *statementInput) signedClaims(text, typ string) object {
	t, v := token{text: text}, verifier{Now: in.Now}
	v.Keys.Keys = in.Trust.Keys
	if t.open([]string{typ}, []jose.SignatureAlgorithm{jose.ES256, jose.EdDSA}, 8192) != nil {
		return nil
	}
	issuer, _ := t.claims["iss"].(string)
	if _, err := v.authenticate(&t, issuer); err != nil {
		return nil
	}
	return t.claims
}

func (in *statementInput) isCurrent(claims object) bool {
	iat, hasIat := claims["iat"].(float64)
	exp, _ := claims["exp"].(float64)
	return hasIat && int64(iat)-30 <= in.Now && in.Now < int64(exp)
}

// inChain tells whether some mandate of the chain has this value for the claim.
func (in *statementInput) inChain(claim string, value any) bool {
	return slices.ContainsFunc(in.Chain, func(text string) bool { return unverifiedClaims(text)[claim] == value })
}

func (in *statementInput) namesMandate(claims object) bool {
	mandate := unverifiedClaims(in.Chain[0])
	return repeats(objectAt(claims, "mandate"), object{"iss": mandate["iss"], "jti": mandate["jti"]})
}

var stringOrSpace = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|[ \t\n\r]+`)

func verifyReply(in *statementInput) (any, error) {
	reply, inexact := readExact(in.Reply, 256)
	if inexact != nil {
		decoder := stdjson.NewDecoder(strings.NewReader(in.Reply))
		decoder.UseNumber()
		if decoder.Decode(&reply) != nil {
			return nil, refusal("MCP_RECEIPT_MISSING")
		}
	}
	payload, carrier := objectAt(reply, "result"), objectAt(reply, "result", "_meta")
	if payload == nil {
		payload, carrier = objectAt(reply, "error"), objectAt(reply, "error", "data")
		if carrier == nil {
			carrier = objectAt(payload, "_meta")
		}
	}
	text, found := carrier["actect/receipt"].(string)
	delete(carrier, "actect/receipt")
	hash, err := hashOfJSON(payload)
	textHash := hashOf(stringOrSpace.ReplaceAllString(strings.Replace(in.Reply, text, "", 1), "$1"))

	claims, ect := in.signedClaims(text, "exec+jwt"), unverifiedClaims(in.Ect)
	statement := objectAt(claims, "ect_ext", "actect.receipt")
	switch {
	case err != nil && inexact == nil:
		return nil, err
	case !found:
		return nil, refusal("MCP_RECEIPT_MISSING")
	case statement == nil || !in.isCurrent(claims) || !names(ect["aud"], claims["iss"]) || !names(claims["aud"], ect["iss"]):
		return nil, refusal("MCP_RECEIPT_INVALID")
	case statement["hashed"] == true && statement["textHash"] != nil:
		return nil, refusal("MCP_RECEIPT_INVALID")
	case !repeats(claims, object{"pred": []any{ect["jti"]}, "exec_act": ect["exec_act"], "inp_hash": ect["inp_hash"]}):
		return nil, refusal("MCP_RECEIPT_WRONG_CALL")
	case statement["hashed"] != (inexact == nil) || inexact == nil && claims["out_hash"] != hash:
		return nil, refusal("MCP_RECEIPT_WRONG_RESULT")
	case statement["textHash"] != nil && statement["textHash"] != textHash:
		return nil, refusal("MCP_RECEIPT_WRONG_RESULT")
	}
	return object{"outcome": statement["outcome"], "enforced": statement["enforced"], "hashed": statement["hashed"]}, nil
}

func verifyApproval(in *statementInput) (any, error) {
	claims, root := in.signedClaims(in.Token, "actect-approval+jwt"), unverifiedClaims(in.Chain[len(in.Chain)-1])
	approved, isAnswer := claims["approved"].(bool)
	issuer, _ := claims["iss"].(string)
	hash, err := hashOfJSON([]any{in.Salt, in.Arguments})
	switch {
	case err != nil:
		return nil, err
	case !isAnswer:
		return nil, refusal("MCP_APPROVAL_INVALID")
	case issuer != root["iss"] && !slices.Contains(in.Trust.Approvers, issuer) || in.inChain("sub", issuer):
		return nil, refusal("MCP_APPROVAL_WRONG_APPROVER")
	case !in.namesMandate(claims) || !repeats(claims, object{"jti": in.ID, "aud": in.Audience, "action": in.Action, "args_hash": hash}):
		return nil, refusal("MCP_APPROVAL_WRONG_CALL")
	case !in.isCurrent(claims):
		return nil, refusal("MCP_APPROVAL_EXPIRED")
	}
	return object{"approved": approved}, nil
}

func verifyRevocation(in *statementInput) (any, error) {
	claims := in.signedClaims(in.Token, "actect-revocation+jwt")
	issuer, _ := claims["iss"].(string)
	switch {
	case objectAt(claims, "mandate") == nil:
		return nil, refusal("MCP_REVOCATION_INVALID")
	case !in.namesMandate(claims):
		return nil, refusal("MCP_REVOCATION_WRONG_MANDATE")
	case !in.inChain("iss", issuer) && !slices.Contains(in.Trust.Operators, issuer):
		return nil, refusal("MCP_REVOCATION_WRONG_REVOKER")
	}
	return nil, nil
}
