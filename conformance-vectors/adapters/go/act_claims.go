// The shapes of ACT claims.

package main

import (
	"regexp"
	"slices"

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
	Wid    string       `json:"wid"`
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
		len(without(a.Limits, "max_calls", "rate", "marks_last")) > 0,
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
