// args and fields: which members a call may and must have, and whether one list lies within another.

package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	badEscape       = regexp.MustCompile(`~([^01]|$)`)
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
)

// A node is a listed argument, which has rules, or a container on the way to one, which has none.
type node struct {
	rules      object
	isOptional bool
	names      []string // of the children, in the order of args
	children   map[string]*node
}

func without(members object, names ...string) object {
	others := maps.Clone(members)
	for _, name := range names {
		delete(others, name)
	}
	return others
}

// pathOf gives nil for a malformed JSON Pointer.
func pathOf(key string) (path []string) {
	if !strings.HasPrefix(key, "/") {
		return []string{key}
	}
	if badEscape.MatchString(key) || strings.Count(key, "/") > 64 {
		return nil
	}
	for _, part := range strings.Split(key, "/")[1:] {
		path = append(path, unescapePointer.Replace(part))
	}
	return path
}

func areArgs(args object) bool {
	paths := map[string]bool{}
	for key, value := range args {
		entry, _ := value.(object)
		if flag, ok := entry["optional"]; ok && !is[bool](flag) || pathOf(key) == nil || !areRules(without(entry, "optional")) {
			return false
		}
		paths[fmt.Sprintf("%q", pathOf(key))] = true
	}
	return len(paths) == len(args)
}

// visitRules calls visit with each rule of well-formed args, inner and unknown ones included.
func visitRules(args object, visit func(name string, operand any)) {
	for _, entry := range args {
		for name, operand := range without(entry.(object), "optional") {
			switch visit(name, operand); name {
			case "each":
				visitRules(object{"": operand}, visit)
			case "fields":
				visitRules(operand.(object), visit)
			}
		}
	}
}

// treeOf takes the keys in their written order where that decides which fault is reported.
func treeOf(args object, keys []string) *node {
	if keys == nil {
		keys = slices.Collect(maps.Keys(args))
	}
	root := &node{children: map[string]*node{}}
	for _, key := range keys {
		n, entry := root, args[key].(object)
		for _, name := range pathOf(key) {
			if n.children[name] == nil {
				n.names, n.children[name] = append(n.names, name), &node{children: map[string]*node{}}
			}
			n = n.children[name]
		}
		n.rules, n.isOptional = without(entry, "optional"), entry["optional"] == true
	}
	return root
}

func (n *node) isRequired() bool {
	if n.rules != nil {
		return !n.isOptional
	}
	return slices.ContainsFunc(n.names, func(name string) bool { return n.children[name].isRequired() })
}

func (n *node) admits(name string) bool {
	looksAlike := func(listed string) bool { return fold(listed) == fold(name) }
	return n.children[name] != nil || n.rules != nil && !slices.ContainsFunc(n.names, looksAlike)
}

// membersOf gives nil for what is neither an object nor an array.
func membersOf(value any) object {
	members, _ := value.(object)
	if items, ok := value.([]any); ok {
		members = object{}
		for index, item := range items {
			members[strconv.Itoa(index)] = item
		}
	}
	return members
}

func (n *node) check(value any) error {
	members := membersOf(value)
	switch {
	case !allAllow(value, n.rules):
		return refusal("ACT_ARGUMENT_REFUSED")
	case n.rules != nil && (n.names == nil || value == nil && n.rules["nullable"] == true):
		return nil
	case members == nil:
		return refusal("ACT_ARGUMENT_REFUSED")
	case !every(slices.Collect(maps.Keys(members)), n.admits):
		return refusal("ACT_ARGUMENT_UNLISTED")
	}
	for _, name := range n.names {
		if member, ok := members[name]; !ok && n.children[name].isRequired() {
			return refusal("ACT_ARGUMENT_MISSING")
		} else if err := n.children[name].check(member); ok && err != nil {
			return err
		}
	}
	return nil
}

func argsWithin(child, parent object) bool {
	return treeOf(child, nil).isWithin(treeOf(parent, nil))
}

func (n *node) isWithin(parent *node) bool {
	allows := func(value any) bool { return parent.check(value) == nil }
	switch values := listedValues(n.rules); {
	case values != nil && every(values, allows):
		return true
	case n.rules["nullable"] == true && !allows(nil), n.rules != nil && parent.rules == nil,
		!keepsAll(n.rules, parent.rules), !every(n.names, parent.admits):
		return false
	}
	return every(parent.names, func(name string) bool {
		own, member := n.children[name], parent.children[name]
		if own == nil {
			// A listed container is open, and would let the member through unchecked.
			return n.rules == nil && !member.isRequired()
		}
		return (own.isRequired() || !member.isRequired()) && own.isWithin(member)
	})
}
