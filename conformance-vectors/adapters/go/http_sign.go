// The http-sig suite: signing. httpsign dates a signature by the system's clock and a case fixes the
// time, so the signature is made here, and httpsign then verifies the result.

package main

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/dunglas/httpsfv"
	"github.com/go-jose/go-jose/v4"
	"github.com/yaronf/httpsign"
)

type signInput struct {
	baseInput
	Key                                   jose.JSONWebKey
	Label, Wit, Audience, AcceptSignature string
	Components                            []string
	Parameters                            object
	Now                                   int64
}

func signRequest(in *signInput) (any, error) {
	return in.sign(nil)
}

func signWimseRequest(in *signInput) (any, error) {
	in.Label, in.Components = "wimse", []string{"@method", "@path", "@query", witField}
	for _, name := range wimseFields {
		if in.Message.header().Values(name) != nil || name == "content-digest" && in.Message.Body != "" {
			in.Components = append(in.Components, name)
		}
	}
	in.Parameters = object{
		"created":   in.Now,
		"expires":   in.Now + 300,
		"nonce":     rand.Text(),
		"tag":       wimseTag,
		"wimse-aud": in.Audience,
	}
	return in.sign([]line{{witField, in.Wit}})
}

func fulfillSignature(in *signInput) (any, error) {
	requested, err := httpsfv.UnmarshalDictionary([]string{in.AcceptSignature})
	if err != nil {
		return nil, refusal("SIG_FIELD_MALFORMED")
	} else if len(requested.Names()) != 1 {
		return nil, refusal("SIG_CANNOT_FULFILL")
	}
	in.Label = requested.Names()[0]
	member, _ := requested.Get(in.Label)
	input, ok := member.(httpsfv.InnerList)
	if !ok {
		return nil, refusal("SIG_FIELD_MALFORMED")
	}
	times := map[string]int64{"created": in.Now, "expires": in.Now + 300}
	for name, value := range parametersOf(input.Params) {
		switch time, isTime := times[name]; {
		case isTime && value == true:
			input.Params.Add(name, time)
		case !isTime && !slices.Contains(stringParameters, name), name == "keyid" && value != in.Key.KeyID:
			return nil, refusal("SIG_CANNOT_FULFILL")
		case isTime, !is[string](value):
			return nil, refusal("SIG_PARAMETER_TYPE")
		}
	}
	return in.signAs(input, nil)
}

func (in *signInput) sign(added []line) (any, error) {
	input := httpsfv.InnerList{Params: httpsfv.NewParams()}
	for _, component := range in.Components {
		name, _, _ := strings.Cut(component, ";")
		item, err := httpsfv.UnmarshalItem([]string{`"` + name + `"` + component[len(name):]})
		if err != nil {
			return nil, err
		}
		input.Items = append(input.Items, item)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Parameters)) {
		value := in.Parameters[name]
		if number, ok := value.(float64); ok {
			value = int64(number)
		}
		input.Params.Add(name, value)
	}
	return in.signAs(input, added)
}

func (in *signInput) signAs(input httpsfv.InnerList, added []line) (any, error) {
	m, header := in.Message, in.Message.header()
	if taken, err := httpsfv.UnmarshalDictionary(header.Values("Signature-Input")); err != nil {
		return nil, refusal("SIG_FIELD_MALFORMED")
	} else if slices.Contains(taken.Names(), in.Label) {
		return nil, refusal("SIG_LABEL_TAKEN")
	}
	if slices.Contains(in.Components, "content-digest") && header.Values("Content-Digest") == nil {
		value, err := httpsign.GenerateContentDigestHeader(m.body(), []string{httpsign.DigestSha256})
		if err != nil {
			return nil, err
		}
		added = append(added, line{"content-digest", value})
	}
	m.Headers = slices.Concat(in.Message.Headers, added)
	base, err := in.baseOf(&m, input)
	if err != nil {
		return nil, err
	}
	value, err := signBytes(&in.Key, []byte(base))
	inputText, inputErr := httpsfv.Marshal(input)
	valueText, valueErr := httpsfv.Marshal(httpsfv.NewItem(value))
	if err := cmp.Or(err, inputErr, valueErr); err != nil {
		return nil, err
	}
	added = append(added, line{"signature-input", in.Label + "=" + inputText}, line{"signature", in.Label + "=" + valueText})
	m.Headers = slices.Concat(in.Message.Headers, added)
	s := signature{label: in.Label, input: input, parameters: parametersOf(input.Params), value: value}
	return object{"headers": added}, in.checkSignature(&m, s, new(in.Key.Public()))
}
