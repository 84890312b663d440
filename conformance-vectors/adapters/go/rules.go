// The rules for one argument: the form of each operand, what it allows, and what keeps it.

package main

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

type rule struct {
	isOperand       func(operand any) bool
	allows, narrows func(own, operand any) bool
}

var rules map[string]rule

// The table refers to functions that read it, which Go allows only here.
func init() {
	always := func(_, _ any) bool { return true }
	rules = map[string]rule{
		"any":    {func(operand any) bool { return operand == true }, always, always},
		"equals": {func(any) bool { return true }, reflect.DeepEqual, reflect.DeepEqual},
		// allAllow and keepsAll give this its meaning, since it overrides the rules beside it.
		"nullable": {is[bool], always, always},
		"one_of":   {when(func(items []any) bool { return len(items) > 0 }), both(isAmong), both(areAmong)},
		"none_of": {
			when(func(items []any) bool { return len(items) > 0 && every(items, isPlain) }),
			both(func(value any, items []any) bool { return isPlain(value) && !isAmong(value, items) }),
			both(func(child, parent []any) bool { return areAmong(parent, child) }),
		},
		"range": {
			when(isRange),
			both(func(value float64, bounds object) bool { return low(bounds) <= value && value <= high(bounds) }),
			both(func(child, parent object) bool { return low(parent) <= low(child) && high(child) <= high(parent) }),
		},
		"max_length": {
			isCount,
			both(func(value any, most float64) bool { return lengthOf(value) <= most }),
			both(func(child, parent float64) bool { return child <= parent }),
		},
		"pattern":     {when(isPattern), both(patternMatches), reflect.DeepEqual},
		"glob":        alternatives(isGlob, globMatches, globWithin),
		"subpath":     alternatives(isFolder, isInside, isInside),
		"files_under": alternatives(isFolder, isNoFileOutside, isInside),
		"url": alternatives(
			func(base string) bool { return readBase(base) != nil },
			func(value, base string) bool { return readURL(value).liesUnder(readBase(base)) },
			func(child, parent string) bool { return readBase(child).liesUnder(readBase(parent)) },
		),
		"each": {
			when(areRules),
			both(func(items []any, inner object) bool {
				return every(items, func(item any) bool { return allAllow(item, inner) })
			}),
			both(keepsAll),
		},
		"fields": {
			when(areArgs),
			both(func(value, fields object) bool { return treeOf(fields, nil).check(value) == nil }),
			both(argsWithin),
		},
	}
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// when and both turn a test of typed values into one that fails for a value of any other type.
func when[T any](test func(T) bool) func(any) bool {
	return func(value any) bool {
		typed, ok := value.(T)
		return ok && test(typed)
	}
}

func both[A, B any](test func(A, B) bool) func(any, any) bool {
	return func(first, second any) bool {
		a, ok := first.(A)
		takesNull := first == nil && reflect.TypeFor[A]().Kind() == reflect.Interface
		return (ok || takesNull) && test(a, second.(B))
	}
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func asList(value any) []any {
	if items, ok := value.([]any); ok {
		return items
	}
	return []any{value}
}

// alternatives makes a rule on strings whose operand is one string or a list of them.
func alternatives(isOne func(string) bool, allows, narrows func(own, one string) bool) rule {
	fitsOne := func(own, operand any, test func(own, one string) bool) bool {
		return slices.ContainsFunc(asList(operand), func(one any) bool { return both(test)(own, one) })
	}
	return rule{
		func(operand any) bool { return len(asList(operand)) > 0 && every(asList(operand), when(isOne)) },
		func(value, operand any) bool { return fitsOne(value, operand, allows) },
		func(child, parent any) bool {
			return every(asList(child), func(own any) bool { return fitsOne(own, parent, narrows) })
		},
	}
}

func isPlain(value any) bool { return !is[object](value) && !is[[]any](value) }

func isCount(value any) bool {
	number, ok := value.(float64)
	return ok && number >= 0 && number < 1<<53 && number == math.Trunc(number)
}

func isAmong(value any, items []any) bool {
	return slices.ContainsFunc(items, func(item any) bool { return reflect.DeepEqual(value, item) })
}

func areAmong(values, items []any) bool {
	return every(values, func(value any) bool { return isAmong(value, items) })
}

func numberOr(value any, absent float64) float64 {
	if number, ok := value.(float64); ok {
		return number
	}
	return absent
}

func low(bounds object) float64  { return numberOr(bounds["min"], math.Inf(-1)) }
func high(bounds object) float64 { return numberOr(bounds["max"], math.Inf(1)) }

func isRange(bounds object) bool {
	for name, bound := range bounds {
		if name != "min" && name != "max" || !is[float64](bound) {
			return false
		}
	}
	return low(bounds) <= high(bounds)
}

func lengthOf(value any) float64 {
	switch value := value.(type) {
	case string:
		return float64(utf8.RuneCountInString(value))
	case []any:
		return float64(len(value))
	}
	return math.Inf(1)
}

// areRules checks the form alone, so it lets unknown rules pass.
func areRules(listed object) bool {
	for name, operand := range listed {
		if known, ok := rules[name]; name == "optional" || ok && !known.isOperand(operand) {
			return false
		}
	}
	return len(without(listed, "nullable")) > 0
}

func allAllow(value any, listed object) bool {
	if value == nil && listed["nullable"] == true {
		return true
	}
	for name, operand := range listed {
		if known, ok := rules[name]; !ok || !known.allows(value, operand) {
			return false
		}
	}
	return true
}

// listedValues gives all the values that the rules can allow, or none if they do not list them.
func listedValues(listed object) []any {
	values, _ := listed["one_of"].([]any)
	if value, ok := listed["equals"]; ok {
		values = []any{value}
	}
	if values != nil && listed["nullable"] == true {
		return append(slices.Clip(values), nil)
	}
	return values
}

func keepsAll(child, parent object) bool {
	if values := listedValues(child); values != nil && every(values, func(v any) bool { return allAllow(v, parent) }) {
		return true
	}
	for name, operand := range without(parent, "any", "nullable") {
		own, isKept := child[name]
		if known, ok := rules[name]; !isKept || ok && !known.narrows(own, operand) || !ok && !keepsUnknown(name, own, operand) {
			return false
		}
	}
	return child["nullable"] != true || allAllow(nil, parent)
}

func keepsUnknown(name string, child, parent any) bool {
	hasFallen := strings.HasPrefix(name, "max_") && numberOr(child, math.NaN()) < numberOr(parent, math.NaN())
	return hasFallen || reflect.DeepEqual(child, parent)
}
