// The http-sig suite: signing requests. httpsign dates a signature by the system's clock and a case
// fixes the time, so the base is put together here, and httpsign then verifies the result.

package main

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dunglas/httpsfv"
	"github.com/go-jose/go-jose/v4"
	"github.com/yaronf/httpsign"
)

type signInput struct {
	Message              message
	Key                  jose.JSONWebKey
	Label, Wit, Audience string
	Components           []string
	Parameters           object
	Now                  int64
}

func signRequest(in *signInput) (any, error) {
	return in.sign(nil)
}

func signWimseRequest(in *signInput) (any, error) {
	in.Label, in.Components = "wimse", slices.Clone(wimseComponents)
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

func (in *signInput) sign(added []line) (any, error) {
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

	input, err := in.signatureInput()
	if err != nil {
		return nil, refusal("SIG_FIELD_UNSERIALIZABLE")
	}
	base, err := m.signatureBase(in.Components, input)
	if err != nil {
		return nil, err
	}
	signature, err := signBytes(&in.Key, []byte(base))
	if err != nil {
		return nil, err
	}
	value, err := httpsfv.Marshal(httpsfv.NewItem(signature))
	if err != nil {
		return nil, err
	}
	added = append(added, line{"signature-input", in.Label + "=" + input}, line{"signature", in.Label + "=" + value})
	m.Headers = slices.Concat(in.Message.Headers, added)
	if err := m.verify(in.Label, new(in.Key.Public()), nil); err != nil {
		return nil, fmt.Errorf("httpsign rejects our own signature: %v", err)
	}
	return object{"headers": added}, nil
}

func (in *signInput) signatureInput() (string, error) {
	list := httpsfv.InnerList{Params: httpsfv.NewParams()}
	for _, name := range in.Components {
		list.Items = append(list.Items, httpsfv.NewItem(name))
	}
	for _, name := range slices.Sorted(maps.Keys(in.Parameters)) {
		value := in.Parameters[name]
		if number, ok := value.(float64); ok {
			value = int64(number)
		}
		list.Params.Add(name, value)
	}
	return httpsfv.Marshal(list)
}

func (m *message) signatureBase(components []string, input string) (string, error) {
	request, err := m.request()
	if err != nil {
		return "", err
	}
	values := map[string]string{
		"@method":     m.Method,
		"@target-uri": m.URL,
		"@authority":  request.Host,
		"@path":       request.URL.EscapedPath(),
		"@query":      "?" + request.URL.RawQuery,
	}
	for name, lines := range request.Header {
		values[strings.ToLower(name)] = strings.Join(lines, ", ")
	}
	var base strings.Builder
	for _, name := range components {
		value, ok := values[name]
		if !ok || m.Status != 0 {
			return "", unsupported("signing the component " + name)
		}
		fmt.Fprintf(&base, "%q: %s\n", name, value)
	}
	return base.String() + `"@signature-params": ` + input, nil
}
