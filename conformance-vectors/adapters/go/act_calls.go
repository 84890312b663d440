// The form of a capability's constraints, and how a call is decided (docs/constraints.md).

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const errInvalid, errUnknown = refusal("ACT_CONSTRAINT_INVALID"), refusal("ACT_CONSTRAINT_UNKNOWN")

var (
	markName   = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	duties     = []string{"ask", "total", "marks", "ask_after", "refuse_after", "pin"}
	isPositive = func(value any) bool { return isCount(value) && value != 0.0 }
	isRate     = when(func(rate object) bool {
		return len(rate) == 2 && isPositive(rate["calls"]) && isPositive(rate["seconds"])
	})
	isMarks = when(func(names []any) bool {
		return len(names) > 0 && len(names) <= 16 && every(names, when(markName.MatchString))
	})
	limitForms = map[string]func(any) bool{"max_calls": isCount, "rate": isRate, "marks_last": isPositive}
	forms      = map[string]func(any) bool{
		"args":           when(areArgs),
		"max_calls":      isCount,
		"rate":           isRate,
		"total":          when(isTotal),
		"pin":            when(func(pin string) bool { return isAbsentOrDigest(&pin) }),
		"ask":            is[bool],
		"ask_over_total": is[bool],
		"marks":          isMarks,
		"ask_after":      isMarks,
		"refuse_after":   isMarks,
	}
)

func isTotal(total object) bool {
	argument, ok := total["argument"].(string)
	return len(total) == 2 && ok && pathOf(argument) != nil && numberOr(total["max"], -1) >= 0
}

func checkForm(constraints object) (err error) {
	for name, value := range constraints {
		if _, isRule := rules[name]; isRule || forms[name] != nil && !forms[name](value) {
			return errInvalid
		} else if forms[name] == nil {
			err = errUnknown
		}
	}
	if constraints["ask_over_total"] != nil && constraints["total"] == nil {
		return errInvalid
	}
	visitRules(objectAt(constraints, "args"), func(name string, _ any) {
		if _, ok := rules[name]; !ok {
			err = errUnknown
		}
	})
	return err
}

type callee struct {
	act
	written []struct {
		Constraints struct{ Args json.RawMessage }
	}
}

func (c *callee) UnmarshalJSON(data []byte) error {
	var raw struct{ Cap json.RawMessage }
	return cmp.Or(json.Unmarshal(data, &c.act), json.Unmarshal(data, &raw), json.Unmarshal(raw.Cap, &c.written))
}

// keysOf gives the names of an object's members in their written order, which a map loses.
func keysOf(text json.RawMessage) (keys []string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(any)) {
		key, _ := decoder.Token()
		keys = append(keys, key.(string))
	}
	return keys
}

func patternsSize(args object) (size int) {
	if areArgs(args) {
		visitRules(args, func(name string, operand any) {
			if name == "pattern" {
				size += patternSize(operand.(string))
			}
		})
	}
	return size
}

func (c *callee) firstThatFits(action string, arguments object) (index int, first error) {
	defer stopWith(&first, "ACT_ARGUMENT_REFUSED")
	sizeSoFar := 0
	for index, granted := range c.Cap {
		size := patternsSize(objectAt(granted.Constraints, "args"))
		sizeSoFar += size
		if granted.Action != action {
			continue
		}
		constraints := granted.Constraints
		isDuty := func(name string) bool { return constraints[name] != false && forms[name](constraints[name]) }
		err := checkForm(constraints)
		if err == nil && size > 0 && sizeSoFar > 32768 {
			err = errInvalid
		}
		if err != nil && slices.ContainsFunc(duties, isDuty) {
			return 0, err
		}
		if args, ok := constraints["args"].(object); ok && err == nil {
			err = treeOf(args, keysOf(c.written[index].Constraints.Args)).check(arguments)
		}
		if err == nil {
			return index, nil
		}
		first = cmp.Or(first, err)
	}
	return 0, cmp.Or[error](first, refusal("ACT_ACTION_NOT_GRANTED"))
}

// argumentOf gives the name of a total's argument, or its pointer if it has no name.
func argumentOf(total object) string {
	argument := total["argument"].(string)
	if path := pathOf(argument); len(path) == 1 && !strings.HasPrefix(path[0], "/") {
		return path[0]
	}
	return argument
}

func amountIn(value any, path []string) (float64, error) {
	members := membersOf(value)
	if amount := numberOr(value, -1); len(path) == 0 && amount >= 0 {
		return amount, nil
	} else if len(path) == 0 || members == nil {
		return 0, refusal("ACT_ARGUMENT_REFUSED")
	}
	for name := range members {
		if name != path[0] && fold(name) == fold(path[0]) {
			return 0, refusal("ACT_ARGUMENT_UNLISTED")
		}
	}
	if member, ok := members[path[0]]; ok {
		return amountIn(member, path[1:])
	}
	return 0, refusal("ACT_ARGUMENT_MISSING")
}

func budgetsIn(members, arguments, place object) ([]object, error) {
	budget := object{"maxCalls": members["max_calls"], "rate": members["rate"]}
	if total, ok := members["total"].(object); ok {
		amount, err := amountIn(arguments, pathOf(total["argument"].(string)))
		if err != nil {
			return nil, err
		}
		budget["total"] = object{"argument": argumentOf(total), "max": total["max"], "asks": members["ask_over_total"] == true}
		budget["amount"] = amount
	}
	if maps.DeleteFunc(budget, func(_ string, value any) bool { return value == nil }); len(budget) == 0 {
		return nil, nil
	}
	maps.Copy(budget, place)
	return []object{budget}, nil
}

type evaluateInput struct {
	Chain     []callee
	Action    string
	Arguments object
}

func evaluateCall(in *evaluateInput) (any, error) {
	if len(in.Chain) == 0 {
		return nil, refusal("ACT_ACTION_NOT_GRANTED")
	}
	budgets, asks := []object{}, false
	for _, mandate := range in.Chain {
		index, err := mandate.firstThatFits(in.Action, in.Arguments)
		if err != nil {
			return nil, err
		}
		for name, value := range mandate.Limits {
			if limitForms[name] == nil || !limitForms[name](value) {
				return nil, errInvalid
			}
		}
		constraints, hop := mandate.Cap[index].Constraints, mandate.Del.Depth
		own, ownErr := budgetsIn(constraints, in.Arguments, object{"hop": hop, "capability": index})
		whole, wholeErr := budgetsIn(mandate.Limits, in.Arguments, object{"hop": hop})
		if err := cmp.Or(ownErr, wholeErr); err != nil {
			return nil, err
		}
		budgets = append(budgets, slices.Concat(own, whole)...)
		asks = asks || constraints["ask"] == true || slices.Contains(mandate.approvals(), in.Action)
	}
	return object{"budgets": budgets, "approvalRequired": asks}, nil
}
