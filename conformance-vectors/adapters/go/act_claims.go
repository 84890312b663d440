// The shapes of ACT claims, and the rule that a child mandate may only narrow its parent.

package main

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"
)

var (
	actionName      = regexp.MustCompile(`^[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*$`)
	mandateClaims   = []string{"iss", "sub", "aud", "iat", "exp", "jti", "task", "cap"}
	recordClaims    = []string{"exec_act", "pred", "exec_ts", "status"}
	executionClaims = append([]string{"inp_hash", "out_hash", "err"}, recordClaims...)
)

type delegationEntry struct {
	Delegator string `json:"delegator"`
	Jti       string `json:"jti"`
	Sig       string `json:"sig"`
}

type delegation struct {
	Depth    int               `json:"depth"`
	MaxDepth int               `json:"max_depth"`
	Chain    []delegationEntry `json:"chain"`
}

type capability struct {
	Action      string `json:"action"`
	Constraints object `json:"constraints"`
}

// act is a mandate or a record.
type act struct {
	token  `json:"-"`
	Iss    string       `json:"iss"`
	Sub    string       `json:"sub"`
	Aud    jwt.Audience `json:"aud"`
	Iat    int64        `json:"iat"`
	Nbf    int64        `json:"nbf"`
	Exp    int64        `json:"exp"`
	Jti    string       `json:"jti"`
	Cap    []capability `json:"cap"`
	Limits object       `json:"limits"`
	Del    delegation   `json:"del"`
	Task   struct {
		Purpose *string `json:"purpose"`
	} `json:"task"`
	Oversight struct {
		Approval      []string `json:"requires_approval_for"`
		HumanApproval []string `json:"requires_human_approval_for"`
	} `json:"oversight"`
	ExecAct string   `json:"exec_act"`
	Pred    []string `json:"pred"`
	ExecTs  int64    `json:"exec_ts"`
	Status  string   `json:"status"`
	InpHash *string  `json:"inp_hash"`
	OutHash *string  `json:"out_hash"`
}

func (a *act) checkClaims(isRecord bool) error {
	required := mandateClaims
	switch {
	case a.has("exec_act") != isRecord:
		return refusal("ACT_PHASE")
	case a.has("par"):
		return refusal("ACT_CLAIM_OBSOLETE")
	case isRecord:
		required = slices.Concat(mandateClaims, recordClaims)
	}
	if err := a.read(a, required, []string{"nbf", "wid", "limits", "oversight", "del"}); err != nil {
		return err
	}
	switch {
	case a.Exp <= a.Iat, a.Task.Purpose == nil, len(a.Cap) == 0, a.Del.Depth != len(a.Del.Chain),
		slices.ContainsFunc(a.Cap, func(c capability) bool { return !actionName.MatchString(c.Action) }),
		len(withoutBudgets(a.Limits)) > 0,
		!isRecord && slices.ContainsFunc(executionClaims, a.has),
		isRecord && !slices.Contains([]string{"completed", "failed", "partial"}, a.Status),
		a.Status == "completed" && a.has("err"),
		!isAbsentOrDigest(a.InpHash), !isAbsentOrDigest(a.OutHash):
		return refusal("ACT_CLAIM_INVALID")
	}
	return nil
}

func (a *act) grants(action string) bool {
	return slices.ContainsFunc(a.Cap, func(c capability) bool { return c.Action == action })
}

func (a *act) approvals() []string {
	return slices.Concat(a.Oversight.Approval, a.Oversight.HumanApproval)
}

func (a *act) checkNarrows(parent *act) error {
	dropsApproval := func(action string) bool { return a.grants(action) && !slices.Contains(a.approvals(), action) }
	switch {
	case slices.ContainsFunc(a.Aud, func(name string) bool { return !parent.Aud.Contains(name) }):
		return refusal("ACT_WIDENS_AUDIENCE")
	case a.Exp > parent.Exp:
		return refusal("ACT_WIDENS_LIFETIME")
	case a.Del.MaxDepth > parent.Del.MaxDepth:
		return refusal("ACT_WIDENS_DEPTH")
	case slices.ContainsFunc(parent.approvals(), dropsApproval):
		return refusal("ACT_WIDENS_APPROVAL")
	}
	for _, granted := range a.Cap {
		var faults []error
		for _, source := range parent.Cap {
			if source.Action == granted.Action {
				faults = append(faults, checkConstraints(granted.Constraints, source.Constraints))
			}
		}
		switch {
		case len(faults) == 0:
			return refusal("ACT_WIDENS_ACTION")
		case slices.Contains(faults, nil):
		case slices.Contains(faults, errArgumentRules):
			return errArgumentRules
		default:
			return faults[0]
		}
	}
	return checkBudget(a.Limits, parent.Limits)
}

var errArgumentRules error = unsupported("comparing two different sets of argument rules")

func withoutBudgets(constraints object) object {
	others := maps.Clone(constraints)
	delete(others, "max_calls")
	delete(others, "rate")
	return others
}

func checkConstraints(child, parent object) error {
	for name, limit := range withoutBudgets(parent) {
		own, isNumber := child[name].(float64)
		most, isMaximum := limit.(float64)
		switch {
		case reflect.DeepEqual(child[name], limit):
		case name == "ask":
			if limit == true {
				return refusal("ACT_WIDENS_APPROVAL")
			}
		case name == "args" && child[name] != nil:
			return errArgumentRules
		case !(strings.HasPrefix(name, "max_") && isNumber && isMaximum && own < most):
			return refusal("ACT_WIDENS_CONSTRAINT")
		}
	}
	return checkBudget(child, parent)
}

func checkBudget(child, parent object) error {
	var budgets []struct {
		MaxCalls *int `json:"max_calls"`
		Rate     *struct{ Calls, Seconds int }
	}
	data, err := json.Marshal([]object{child, parent})
	if err == nil {
		err = json.Unmarshal(data, &budgets)
	}
	if err != nil {
		return err
	}
	own, most := budgets[0], budgets[1]
	if most.MaxCalls != nil && (own.MaxCalls == nil || *own.MaxCalls > *most.MaxCalls) {
		return refusal("ACT_WIDENS_BUDGET")
	}
	// The most calls that the child's rate admits within one of the parent's periods.
	if most.Rate != nil && (own.Rate == nil || own.Rate.Calls*((most.Rate.Seconds-1)/own.Rate.Seconds+1) > most.Rate.Calls) {
		return refusal("ACT_WIDENS_BUDGET")
	}
	return nil
}
