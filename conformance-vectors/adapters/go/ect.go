// The ect suite.

package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const ectType, oldEctType = "exec+jwt", "wimse-exec+jwt"

var ectForm = regexp.MustCompile(`^[\w.-]+$`)
var uuidPattern = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

type ectInput struct {
	verifier
	Token                           string
	Tasks                           []*task
	Lines, Earlier, Ledger, Revoked []string
	Options                         struct {
		MinLevel, MaxTokenBytes, MaxPredecessors int
		ClockTolerance, MaxAge                   int64
		Algorithms                               []jose.SignatureAlgorithm
		ExternalRoots                            []string
		RequireUuids, AllowMissingPred           bool
	}
	accepted []*task
}

func (in *ectInput) setDefaults() {
	o := &in.Options
	o.MinLevel, o.MaxTokenBytes, o.MaxPredecessors, o.ClockTolerance, o.MaxAge = 2, 65536, 256, 30, 900
	o.Algorithms = []jose.SignatureAlgorithm{jose.ES256}
}

type task struct {
	Iss     string       `json:"iss"`
	Aud     jwt.Audience `json:"aud"`
	Iat     int64        `json:"iat"`
	Nbf     int64        `json:"nbf"`
	Exp     int64        `json:"exp"`
	Jti     string       `json:"jti"`
	Wid     string       `json:"wid"`
	ExecAct string       `json:"exec_act"`
	Pred    []string     `json:"pred"`
	InpHash *string      `json:"inp_hash"`
	OutHash *string      `json:"out_hash"`
	Ext     object       `json:"ect_ext"`
	level   int
}

func verifyEct(in *ectInput) (any, error) {
	tasks, err := in.verifyTogether([]string{in.Token})
	if err != nil {
		return nil, err
	}
	t := tasks[0]
	return object{"level": t.level, "jti": t.Jti, "aud": append([]string{}, t.Aud...), "pred": t.Pred, "ect_ext": t.Ext}, nil
}

func verifyEctField(in *ectInput) (any, error) {
	value := strings.Join(in.Lines, ", ")
	texts := splitField(value)
	switch {
	case len(value) > 16384:
		return nil, refusal("ECT_FIELD_TOO_LARGE")
	case len(texts) == 0:
		return nil, refusal("ECT_FIELD_MISSING")
	case !every(texts, func(text string) bool { return len(text) <= 8192 }):
		return nil, refusal("ECT_TOO_LARGE")
	case !every(texts, ectForm.MatchString):
		return nil, refusal("ECT_FIELD_MALFORMED")
	}
	tasks, err := in.verifyTogether(texts)
	var ids []string
	for _, t := range tasks {
		ids = append(ids, t.Jti)
	}
	return ids, err
}

func checkTasks(in *ectInput) (any, error) {
	for _, t := range in.Tasks {
		t.level = 2
	}
	return nil, in.addToGraph(in.Tasks, in.Options.MinLevel)
}

func (in *ectInput) verifyTogether(texts []string) ([]*task, error) {
	for _, text := range in.Earlier {
		if _, err := in.admit([]string{text}, 1); err != nil {
			return nil, earlierRefused(err)
		}
	}
	return in.admit(texts, in.Options.MinLevel)
}

func (in *ectInput) admit(texts []string, minLevel int) (tasks []*task, err error) {
	for _, text := range texts {
		t, err := in.read(text)
		switch {
		case err != nil:
			return nil, err
		case t.level == 1 && minLevel > 1:
			return nil, refusal("ECT_LEVEL_TOO_LOW")
		case t.level < minLevel:
			return nil, refusal("ECT_NOT_RECORDED")
		}
		if err := in.checkClaims(t); err != nil {
			return nil, err
		}
		if in.find(func(e *task) bool { return e.Iss == t.Iss && e.Jti == t.Jti }) != nil {
			return nil, refusal("ECT_REPLAY")
		}
		tasks = append(tasks, t)
	}
	return tasks, in.addToGraph(tasks, minLevel)
}

func (in *ectInput) read(text string) (*task, error) {
	t, result := &token{text: text, prefix: "ECT"}, &task{level: 1, Ext: object{}}
	required := []string{"iat", "exp", "jti", "exec_act", "pred"}
	signed, ok := strings.Contains(text, "."), false
	if signed {
		required = append(required, "iss", "aud")
		if err := t.open([]string{ectType, oldEctType}, in.Options.Algorithms, in.Options.MaxTokenBytes); err != nil {
			return nil, err
		}
	} else if t.claims, ok = decodeObject(text); !ok {
		return nil, refusal("ECT_MALFORMED")
	}

	switch {
	case t.has("ext") && t.has("ect_ext"), t.has("par") && t.has("pred"):
		return nil, refusal("ECT_CLAIM_CONFLICT")
	case t.has("par") && t.typ == oldEctType:
		t.claims["pred"] = t.claims["par"]
	case !t.has("par") && !t.has("pred") && in.Options.AllowMissingPred:
		t.claims["pred"] = []any{}
	}
	if t.has("ext") {
		t.claims["ect_ext"] = t.claims["ext"]
	}
	if err := t.read(result, required, []string{"iss", "aud", "nbf", "wid", "ect_ext"}); err != nil || !signed {
		return result, err
	}

	jwk, err := in.authenticate(t, result.Iss)
	if err != nil {
		return nil, err
	}
	if slices.Contains(in.Revoked, jwk.KeyID) {
		return nil, refusal("ECT_REVOKED")
	}
	if result.level = 2; slices.Contains(in.Ledger, text) {
		result.level = 3
	}
	return result, nil
}

func (in *ectInput) checkClaims(t *task) error {
	o := in.Options
	isNotUUID := func(id string) bool { return id != "" && !uuidPattern.MatchString(id) }
	extension, err := compactJSON(t.Ext)
	switch {
	case err != nil:
		return err
	case len(t.Pred) > o.MaxPredecessors:
		return refusal("ECT_TOO_MANY_PREDECESSORS")
	case o.RequireUuids && slices.ContainsFunc(append([]string{t.Jti, t.Wid}, t.Pred...), isNotUUID):
		return refusal("ECT_NOT_UUID")
	case !isAbsentOrDigest(t.InpHash) || !isAbsentOrDigest(t.OutHash):
		return refusal("ECT_HASH_FORMAT")
	case depth(t.Ext) > 5:
		return refusal("ECT_EXTENSION_TOO_DEEP")
	case len(extension) > 4096:
		return refusal("ECT_EXTENSION_TOO_LARGE")
	case t.Aud != nil && !t.Aud.Contains(in.Audience):
		return refusal("ECT_AUDIENCE")
	case in.Now >= t.Exp:
		return refusal("ECT_EXPIRED")
	case in.Now-t.Iat > o.MaxAge:
		return refusal("ECT_TOO_OLD")
	case t.Iat > in.Now+o.ClockTolerance:
		return refusal("ECT_ISSUED_IN_FUTURE")
	case t.Nbf > in.Now+o.ClockTolerance:
		return refusal("ECT_NOT_YET_VALID")
	}
	return nil
}

func depth(value any) (levels int) {
	children, isList := value.([]any)
	if members, ok := value.(object); ok {
		children = slices.Collect(maps.Values(members))
	} else if !isList {
		return 0
	}
	for _, child := range children {
		levels = max(levels, depth(child))
	}
	return levels + 1
}

func (in *ectInput) find(matches func(*task) bool) *task {
	if index := slices.IndexFunc(in.accepted, matches); index >= 0 {
		return in.accepted[index]
	}
	return nil
}

func (in *ectInput) addToGraph(tasks []*task, minLevel int) error {
	for _, t := range tasks {
		sharesScope := func(e *task) bool { return e.Jti == t.Jti && (e.Wid == t.Wid || e.Wid == "" || t.Wid == "") }
		if in.find(sharesScope) != nil || slices.Contains(in.Options.ExternalRoots, t.Jti) {
			return refusal("ECT_DUPLICATE")
		}
		in.accepted = append(in.accepted, t)
	}
	links := map[*task][]*task{}
	for _, t := range tasks {
		for _, jti := range t.Pred {
			linked := in.find(func(e *task) bool { return e.Jti == jti && e.Wid == t.Wid })
			switch {
			case slices.Contains(in.Options.ExternalRoots, jti):
			case in.find(func(e *task) bool { return e.Jti == jti }) == nil:
				return refusal("ECT_PREDECESSOR_UNKNOWN")
			case linked == nil:
				return refusal("ECT_PREDECESSOR_WORKFLOW")
			case linked.Iat > t.Iat+in.Options.ClockTolerance:
				return refusal("ECT_PREDECESSOR_ORDER")
			case linked.level < minLevel:
				return refusal("ECT_PREDECESSOR_LEVEL")
			default:
				links[t] = append(links[t], linked)
			}
		}
	}
	if hasCycle(links) {
		return refusal("ECT_CYCLE")
	}
	return nil
}

func createEct(in *mintInput) (any, error) {
	if in.Key != nil {
		return mint(in.Claims, in.Key, ectType)
	}
	payload, err := compactJSON(in.Claims)
	return object{"token": base64url.EncodeToString(payload)}, err
}
