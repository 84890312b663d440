// The mcp-bind suite: the action that a message needs, and the request that carries it.

package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

var requestKinds = map[string]string{
	"initialize": "initialize", "server/discover": "initialize", "ping": "other", "subscriptions/listen": "other",
	"tools/list": "list_tools", "prompts/list": "list_prompts", "prompts/get": "get_prompt",
	"resources/list": "list_resources", "resources/templates/list": "list_resource_templates",
	"resources/read": "read_resource", "resources/subscribe": "subscribe_resource",
	"resources/unsubscribe": "unsubscribe_resource", "completion/complete": "complete",
	"logging/setLevel": "set_log_level", "tasks/list": "list_tasks", "tasks/get": "get_task",
	"tasks/result": "get_task_result", "tasks/update": "update_task", "tasks/cancel": "cancel_task",
}

var notificationKinds = map[string]string{
	"notifications/initialized": "other", "notifications/cancelled": "other", "notifications/progress": "other",
	"notifications/tasks/status": "other", "notifications/roots/list_changed": "roots",
}

var (
	notArguments  = []string{"_meta", "requestState", "inputResponses"}
	guardReads    = []string{"name", "arguments", "uri", "task", "taskId", "requestId", "notifications", "capabilities"}
	plainToolName = regexp.MustCompile(`^[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*$`)
)

// readExact parses JSON that JCS can carry exactly.
func readExact(text string, maxDepth int) (value any, err error) {
	if err := json.Unmarshal([]byte(text), new(jsontext.Value)); errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, refusal("JSON_DUPLICATE_MEMBER")
	} else if err != nil {
		return nil, refusal("JSON_SYNTAX")
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		if decoder.StackDepth() > maxDepth {
			return nil, refusal("JSON_TOO_DEEP")
		}
		if token.Kind() == '0' && !isExact(token.String()) {
			return nil, refusal("JSON_INEXACT_NUMBER")
		}
	}
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

func isExact(number string) bool {
	double, err := strconv.ParseFloat(number, 64)
	written, ok := new(big.Rat).SetString(number)
	shortest, _ := new(big.Rat).SetString(strconv.FormatFloat(double, 'g', -1, 64))
	return err == nil && ok && written.Cmp(shortest) == 0
}

// objectAt gives the object under these members, or nil.
func objectAt(value any, names ...string) object {
	members, _ := value.(object)
	for _, name := range names {
		members, _ = members[name].(object)
	}
	return members
}

func fold(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name))
}

func hasLookalikes(names []string) bool {
	seen := map[string]string{}
	for _, name := range names {
		if other, ok := seen[fold(name)]; ok && other != name {
			return true
		}
		seen[fold(name)] = name
	}
	return false
}

type call struct {
	Action    string `json:"action"`
	Arguments object `json:"arguments"`
}

func newCall(action string, members object, omit ...string) call {
	arguments := object{}
	maps.Copy(arguments, members)
	maps.DeleteFunc(arguments, func(name string, _ any) bool { return slices.Contains(omit, name) })
	return call{action, arguments}
}

func deriveCall(body string) (call, error) {
	if body == "" {
		return newCall("mcp.session.other", nil), nil
	}
	value, err := readExact(body, 64)
	if err != nil {
		return call{}, err
	}
	message, params := objectAt(value), objectAt(value, "params")
	method, hasMethod := message["method"].(string)
	kind := requestKinds[method]
	resources, _ := objectAt(params, "notifications")["resourceSubscriptions"].([]any)
	switch _, isBatch := value.([]any); {
	case isBatch:
		return call{}, refusal("MCP_MESSAGE_BATCH")
	case !hasMethod:
		result := objectAt(message, "result")
		return newCall("mcp.session."+answerKind(result), result, "_meta"), nil
	case hasLookalikes(slices.Concat(slices.Collect(maps.Keys(params)), guardReads, notArguments)):
		return call{}, refusal("MCP_MESSAGE_AMBIGUOUS")
	case message["id"] == nil:
		kind = notificationKinds[method]
	case method == "tools/call":
		name, _ := params["name"].(string)
		if name == "" || len(utf16.Encode([]rune(name))) > 256 {
			return call{}, refusal("MCP_MESSAGE_MALFORMED")
		}
		return newCall(toolAction(name), objectAt(params, "arguments")), nil
	case method == "subscriptions/listen" && len(resources) > 0:
		kind = "listen_resources"
	}
	if kind == "" {
		return call{}, refusal("MCP_METHOD_UNKNOWN")
	}
	return newCall("mcp.session."+kind, params, notArguments...), nil
}

func answerKind(result object) string {
	has := map[string]bool{}
	for name := range result {
		has[fold(name)] = true
	}
	switch {
	case has["model"] || has["role"] || has["content"] && !has["action"]:
		return "sampling"
	case has["roots"]:
		return "roots"
	}
	return "other"
}

func toolAction(name string) string {
	if plainToolName.MatchString(name) && !strings.HasPrefix(name, "session.") {
		return "mcp." + name
	}
	escaped := regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllFunc([]byte(name), func(character []byte) []byte {
		return bytes.ReplaceAll(fmt.Appendf(nil, " % x", character), []byte(" "), []byte("_"))
	})
	return "mcp-escaped.x" + string(escaped)
}

type deriveInput struct {
	Body            string
	MaxMessageBytes int
}

func (in *deriveInput) setDefaults() { in.MaxMessageBytes = 16 << 20 }

func deriveAction(in *deriveInput) (any, error) {
	if len(in.Body) > in.MaxMessageBytes {
		return nil, refusal("MCP_MESSAGE_TOO_LARGE")
	}
	return deriveCall(in.Body)
}

type callInput struct {
	Audience string
	Now      int64
	Chain    []string
	Key      jose.JSONWebKey
	Request  message
}

// signCall sends the body as it is, since the guard does not require a nonce in it.
func signCall(in *callInput) (any, error) {
	request, chain, mandate := in.Request, strings.Join(in.Chain, ","), unverifiedClaims(in.Chain[0])
	call, err := deriveCall(request.Body)
	if err != nil {
		return nil, err
	}
	claims := object{
		"iss": mandate["sub"], "aud": in.Audience, "iat": in.Now, "exp": in.Now + 60, "jti": uuid.NewString(),
		"exec_act": call.Action, "inp_hash": hashOf(request.Body), "pred": []any{mandate["jti"]},
		"ect_ext": object{"actect.chain": hashOf(chain)},
	}
	if wid, ok := mandate["wid"]; ok {
		claims["wid"] = wid
	}
	ect, err := mint(claims, &in.Key, "exec+jwt")
	if err != nil {
		return nil, err
	}

	signing := signInput{baseInput: baseInput{Message: request}, Key: in.Key, Label: "call"}
	signing.Components = []string{"@method", "@path", "@query", "act-mandate", "execution-context"}
	if request.Body != "" {
		signing.Components = append(signing.Components, "content-digest")
	}
	for field := range request.header() {
		name := strings.ToLower(field)
		if strings.HasPrefix(name, "mcp-") || slices.Contains([]string{"content-type", "authorization", "txn-token"}, name) {
			signing.Components = append(signing.Components, name)
		}
	}
	signing.Parameters = object{
		"created": in.Now, "expires": in.Now + 60, "nonce": rand.Text(),
		"keyid": in.Key.KeyID, "tag": "actect-mcp", "wimse-aud": in.Audience,
	}
	added, err := signing.sign([]line{{"act-mandate", chain}, {"execution-context", objectAt(ect)["token"].(string)}})
	if err != nil {
		return nil, err
	}
	return object{"headers": slices.Concat(request.Headers, objectAt(added)["headers"].([]line)), "body": request.Body}, nil
}
