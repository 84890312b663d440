// The rule that a child mandate may only narrow its parent (docs/constraints.md).

package main

import (
	"math"
	"reflect"
	"slices"
)

func (a *act) checkNarrows(parent *act) error {
	switch {
	case !every(a.Aud, parent.Aud.Contains):
		return refusal("ACT_WIDENS_AUDIENCE")
	case a.Exp > parent.Exp:
		return refusal("ACT_WIDENS_LIFETIME")
	case a.Del.MaxDepth > parent.Del.MaxDepth:
		return refusal("ACT_WIDENS_DEPTH")
	case !every(a.Cap, func(c capability) bool { return parent.grants(c.Action) }):
		return refusal("ACT_WIDENS_ACTION")
	}
	for _, granted := range a.Cap {
		var faults []error
		for _, source := range parent.Cap {
			if source.Action == granted.Action {
				faults = append(faults, checkConstraints(granted.Constraints, source.Constraints))
			}
		}
		if !slices.Contains(faults, nil) {
			return faults[0]
		}
	}
	dropsApproval := func(action string) bool { return a.grants(action) && !slices.Contains(a.approvals(), action) }
	switch {
	case !keepsBudgets(a.Limits, parent.Limits):
		return refusal("ACT_WIDENS_BUDGET")
	case slices.ContainsFunc(parent.approvals(), dropsApproval):
		return refusal("ACT_WIDENS_APPROVAL")
	}
	return nil
}

func checkConstraints(child, parent object) (err error) {
	defer stopWith(&err, "ACT_WIDENS_CONSTRAINT")
	for name := range without(parent, "ask", "max_calls", "rate") {
		if !keeps(name, child, parent) {
			return refusal("ACT_WIDENS_CONSTRAINT")
		}
	}
	switch {
	case parent["total"] != nil && child["ask_over_total"] == true && parent["ask_over_total"] != true:
		return refusal("ACT_WIDENS_CONSTRAINT")
	case !keepsBudgets(child, parent):
		return refusal("ACT_WIDENS_BUDGET")
	case parent["ask"] == true && child["ask"] != true:
		return refusal("ACT_WIDENS_APPROVAL")
	}
	return nil
}

// keeps says whether the child keeps the parent's constraint of that name.
func keeps(name string, child, parent object) bool {
	operand, isForm := parent[name], forms[name]
	own, isStated := child[name]
	isMetSooner := func(marks any) bool { return isMarks(marks) && both(areAmong)(marks, operand) }
	switch {
	case isStated && reflect.DeepEqual(own, operand):
		return true
	case isForm == nil:
		return isStated && keepsUnknown(name, own, operand)
	case !isForm(operand):
		return false
	case name == "ask_over_total":
		return true
	case name == "ask_after":
		return child["ask"] == true || isMetSooner(own) || isMetSooner(child["refuse_after"])
	case !isForm(own):
		return false
	case name == "args":
		return both(argsWithin)(own, operand)
	case name == "total":
		return argumentOf(objectAt(own)) == argumentOf(objectAt(operand)) && high(objectAt(own)) <= high(objectAt(operand))
	case name == "marks":
		return both(areAmong)(operand, own)
	}
	return name == "refuse_after" && isMetSooner(own)
}

func keepsBudgets(child, parent object) bool {
	return keepsBudget("max_calls", child, parent, both(func(own, most float64) bool { return own <= most })) &&
		keepsBudget("rate", child, parent, both(func(own, most object) bool {
			// The most calls that the child's rate admits within one of the parent's periods.
			periods := math.Ceil(most["seconds"].(float64) / own["seconds"].(float64))
			return own["calls"].(float64)*periods <= most["calls"].(float64)
		}))
}

func keepsBudget(name string, child, parent object, isWithin func(own, most any) bool) bool {
	most, isLimited := parent[name]
	own, isStated := child[name]
	return !isLimited || isStated && reflect.DeepEqual(own, most) || forms[name](own) && forms[name](most) && isWithin(own, most)
}
