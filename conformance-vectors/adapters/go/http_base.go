// The signature base of RFC 9421 §2, on httpsfv.

package main

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dunglas/httpsfv"
)

var (
	absoluteURL  = regexp.MustCompile(`^([A-Za-z][\w+.-]*)://([^/?#]*)([^?#]*)(\?[^#]*)?`)
	fieldName    = regexp.MustCompile("^[a-z0-9!#$%&'*+.^_`|~-]+$")
	printable    = regexp.MustCompile(`^[\t -~]*$`)
	lineFold     = regexp.MustCompile(`[ \t]*\r\n[ \t]+`)
	formEscapes  = strings.NewReplacer("+", "%20", "%2A", "*", "~", "%7E")
	defaultPorts = map[string]string{"http": ":80", "https": ":443"}
	derivedNames = []string{"@method", "@target-uri", "@authority", "@scheme", "@request-target", "@path", "@query", "@status"}
	dictionaries = []string{"signature", "signature-input", "accept-signature", "content-digest", "repr-digest", "priority"}
)

// baseInput is a message, and what its base may depend on besides.
type baseInput struct {
	Message          message
	Request          *message
	StructuredFields map[string]string
}

func linesOf(lines []line, name string) (values []string) {
	for _, line := range lines {
		if strings.EqualFold(line[0], name) {
			values = append(values, strings.Trim(lineFold.ReplaceAllString(line[1], " "), " \t"))
		}
	}
	return values
}

func parametersOf(params *httpsfv.Params) object {
	parameters := object{}
	for _, name := range params.Names() {
		parameters[name], _ = params.Get(name)
	}
	return parameters
}

func signatureBase(in *baseInput) (any, error) {
	signatures, err := in.Message.signatures(16384)
	if err != nil {
		return nil, err
	}
	return in.baseOf(&in.Message, signatures[0].input)
}

func (in *baseInput) baseOf(m *message, input httpsfv.InnerList) (string, error) {
	var base strings.Builder
	seen := map[string]bool{}
	for _, item := range input.Items {
		name, _ := item.Value.(string)
		parameters := parametersOf(item.Params)
		if err := checkIdentifier(name, parameters); err != nil {
			return "", err
		}
		// Go prints a map in the order of its keys.
		identity := fmt.Sprintf("%s %#v", name, parameters)
		value, err := in.valueOf(m, name, parameters)
		identifier, marshalErr := httpsfv.Marshal(item)
		switch {
		case seen[identity]:
			return "", refusal("SIG_COMPONENT_REPEATED")
		case err != nil || marshalErr != nil:
			return "", cmp.Or(err, marshalErr)
		case !printable.MatchString(value):
			return "", refusal("SIG_COMPONENT_VALUE")
		}
		seen[identity] = true
		fmt.Fprintf(&base, "%s: %s\n", identifier, value)
	}
	parameters, err := httpsfv.Marshal(input)
	if err != nil {
		return "", refusal("SIG_FIELD_UNSERIALIZABLE")
	}
	return base.String() + `"@signature-params": ` + parameters, nil
}

func checkIdentifier(name string, parameters object) error {
	allowed := []string{"req"}
	switch {
	case name == "@query-param" && parameters["name"] == nil:
		return refusal("SIG_COMPONENT_PARAMETER")
	case name == "@query-param":
		allowed = append(allowed, "name")
	case slices.Contains(derivedNames, name):
	case !fieldName.MatchString(name):
		return refusal("SIG_COMPONENT_NAME")
	case parameters["bs"] != nil:
		allowed = append(allowed, "tr", "bs")
	default:
		allowed = append(allowed, "tr", "sf", "key")
	}
	for key, value := range parameters {
		takesString := key == "name" || key == "key"
		if !slices.Contains(allowed, key) || takesString && !is[string](value) || !takesString && value != true {
			return refusal("SIG_COMPONENT_PARAMETER")
		}
	}
	return nil
}

func (in *baseInput) valueOf(m *message, name string, parameters object) (string, error) {
	if parameters["req"] != nil {
		if m.Status == 0 || in.Request == nil {
			return "", refusal("SIG_COMPONENT_CONTEXT")
		}
		m = in.Request
	}
	switch {
	case name[0] != '@':
		return in.fieldValue(m, name, parameters)
	case (name == "@status") != (m.Status != 0):
		return "", refusal("SIG_COMPONENT_CONTEXT")
	case name == "@status":
		return strconv.Itoa(m.Status), nil
	}
	values, err := m.derivedValues()
	if err == nil && name == "@query-param" {
		return queryParameter(values["@query"], parameters["name"])
	}
	return values[name], err
}

func (m *message) derivedValues() (map[string]string, error) {
	parts := absoluteURL.FindStringSubmatch(m.URL)
	if parts == nil {
		return nil, refusal("SIG_URL")
	}
	scheme, authority := strings.ToLower(parts[1]), parts[2]
	target, path, query := cmp.Or(m.Target, cmp.Or(parts[3], "/")+parts[4]), "", ""
	if absolute := absoluteURL.FindStringSubmatch(target); absolute != nil {
		path, query = absolute[3], absolute[4]
	} else if target[0] == '/' {
		path, _, _ = strings.Cut(target, "?")
		query = target[len(path):]
	} else if target != "*" && m.Method != "CONNECT" {
		return nil, refusal("SIG_URL")
	}
	return map[string]string{
		"@method":         m.Method,
		"@target-uri":     parts[1] + "://" + authority + path + query,
		"@authority":      strings.TrimSuffix(strings.ToLower(authority), defaultPorts[scheme]),
		"@scheme":         scheme,
		"@request-target": target,
		"@path":           cmp.Or(path, "/"),
		"@query":          cmp.Or(query, "?"),
	}, nil
}

func queryParameter(query string, name any) (string, error) {
	encode := func(text string) string { return formEscapes.Replace(url.QueryEscape(text)) }
	parameters, err := url.ParseQuery(query[1:])
	if err != nil {
		return "", unsupported("a query that net/url refuses")
	}
	for key, values := range parameters {
		if encode(key) == name && len(values) > 1 {
			return "", refusal("SIG_COMPONENT_AMBIGUOUS")
		} else if encode(key) == name {
			return encode(values[0]), nil
		}
	}
	return "", refusal("SIG_COMPONENT_ABSENT")
}

func (m *message) field(name string, parameters object) []string {
	if parameters["tr"] != nil {
		return linesOf(m.Trailers, name)
	}
	return linesOf(m.Headers, name)
}

func (in *baseInput) fieldValue(m *message, name string, parameters object) (string, error) {
	lines, kind := m.field(name, parameters), in.StructuredFields[name]
	if slices.Contains(dictionaries, name) {
		kind = "dictionary"
	}
	switch key, hasKey := parameters["key"].(string); {
	case lines == nil:
		return "", refusal("SIG_COMPONENT_ABSENT")
	case parameters["bs"] != nil:
		var list httpsfv.List
		for _, line := range lines {
			latin1 := []byte{}
			for _, character := range line {
				latin1 = append(latin1, byte(character))
			}
			list = append(list, httpsfv.NewItem(latin1))
		}
		return httpsfv.Marshal(list)
	case hasKey && cmp.Or(kind, "dictionary") != "dictionary", !hasKey && parameters["sf"] != nil && kind == "":
		return "", refusal("SIG_FIELD_TYPE")
	case hasKey:
		members, err := httpsfv.UnmarshalDictionary(lines)
		if err != nil {
			return "", refusal("SIG_FIELD_MALFORMED")
		}
		if member, ok := members.Get(key); ok {
			return httpsfv.Marshal(httpsfv.List{member})
		}
		return "", refusal("SIG_COMPONENT_ABSENT")
	case parameters["sf"] != nil:
		return strictForm(lines, kind)
	}
	return strings.Join(lines, ", "), nil
}

var stringOrMinusZero = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|(^|[ (=])-(0\.0)\b`)

func strictForm(lines []string, kind string) (_ string, err error) {
	var value httpsfv.StructuredFieldValue
	switch kind {
	case "item":
		value, err = httpsfv.UnmarshalItem(lines)
	case "list":
		value, err = httpsfv.UnmarshalList(lines)
	default:
		value, err = httpsfv.UnmarshalDictionary(lines)
	}
	if err != nil {
		return "", refusal("SIG_FIELD_MALFORMED")
	}
	// httpsfv keeps the sign of a zero, which RFC 9651 §4.1.5 does not write.
	text, err := httpsfv.Marshal(value)
	return stringOrMinusZero.ReplaceAllString(text, "$1$2$3"), err
}

func reserialize(in *struct{ Type, Value string }) (any, error) {
	return strictForm([]string{in.Value}, in.Type)
}
