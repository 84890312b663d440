// Whole runs of ACT records, and what they share with ECTs: fields of several tokens, and cycles.

package main

import (
	"regexp"
	"slices"
	"strings"
)

var compactForm = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)

func splitField(value string) []string {
	elements := []string{}
	for element := range strings.SplitSeq(value, ",") {
		if element = strings.Trim(element, " \t"); element != "" {
			elements = append(elements, element)
		}
	}
	return elements
}

func hasCycle[Node comparable](predecessors map[Node][]Node) bool {
	isDone := map[Node]bool{} // false while a node's ancestors are being visited
	var leadsBack func(Node) bool
	leadsBack = func(n Node) bool {
		if done, isSeen := isDone[n]; isSeen {
			return !done
		}
		isDone[n] = false
		isDone[n] = !slices.ContainsFunc(predecessors[n], leadsBack)
		return !isDone[n]
	}
	for n := range predecessors {
		if leadsBack(n) {
			return true
		}
	}
	return false
}

type runInput struct {
	Lines   []string
	Records []act
	Options struct {
		MaxTokenBytes, MaxFieldBytes int
		ClockTolerance               int64
		SameWorkflow                 bool
	}
}

func (in *runInput) setDefaults() {
	o := &in.Options
	o.MaxTokenBytes, o.MaxFieldBytes, o.ClockTolerance = 8192, 65536, 30
}

func parseActField(in *runInput) (any, error) {
	value := strings.Join(in.Lines, ",")
	switch texts := splitField(value); {
	case len(value) > in.Options.MaxFieldBytes:
		return nil, refusal("ACT_FIELD_TOO_LARGE")
	case !every(texts, func(text string) bool { return len(text) <= in.Options.MaxTokenBytes }):
		return nil, refusal("ACT_TOO_LARGE")
	case !every(texts, compactForm.MatchString):
		return nil, refusal("ACT_FIELD_MALFORMED")
	default:
		return texts, nil
	}
}

func checkRecords(in *runInput) (any, error) {
	records, links := map[string]*act{}, map[string][]string{}
	for _, record := range in.Records {
		records[record.Jti], links[record.Jti] = &record, record.Pred
	}
	if len(records) < len(in.Records) {
		return nil, refusal("ACT_DUPLICATE")
	}
	for _, record := range in.Records {
		for index, jti := range record.Pred {
			switch earlier := records[jti]; {
			case slices.Index(record.Pred, jti) < index:
				return nil, refusal("ACT_PREDECESSOR_REPEATED")
			case earlier == nil:
				return nil, refusal("ACT_PREDECESSOR_UNKNOWN")
			case in.Options.SameWorkflow && earlier.Wid != record.Wid:
				return nil, refusal("ACT_PREDECESSOR_WORKFLOW")
			case earlier.ExecTs-record.ExecTs >= max(1, in.Options.ClockTolerance):
				return nil, refusal("ACT_PREDECESSOR_ORDER")
			}
		}
	}
	if hasCycle(links) {
		return nil, refusal("ACT_CYCLE")
	}
	return nil, nil
}
