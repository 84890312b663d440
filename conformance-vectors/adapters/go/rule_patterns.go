// The pattern rule. Go's regexp has RE2's syntax.

package main

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxSteps = 1 << 22
	escape   = `\\[pPx]\{[^}]*\}|\\[pP].|\\.`
)

var (
	patternPiece = regexp.MustCompile(`(?s)(\\Q.*?(?:\\E|$))|` + escape +
		`|\[\^?\]?(?:\[:\^?[a-z]+:\]|` + escape + `|[^\]])*\]|\{(\d+)(?:,(\d*))?\}|.`)
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z-]*i`)
	wideRange   = regexp.MustCompile(`-(?:[^\x00-\x7f]|\\x\{)`)
)

func patternSize(pattern string) (size int) {
	var opened []int // the size before each open group
	last := 0        // the size of what a count would repeat
	for _, piece := range patternPiece.FindAllStringSubmatch(pattern, -1) {
		switch quoted, count := piece[1], cmp.Or(piece[3], piece[2]); {
		case count != "":
			times, _ := strconv.Atoi(count)
			// Any larger size is refused as well, and nested counts could overflow.
			repeated := min(last*min(max(times, 1), maxSteps), maxSteps)
			size, last = size+repeated-last+1, repeated
		case piece[0] == "(":
			opened, size = append(opened, size), size+1
		case piece[0] == ")" && len(opened) > 0:
			size++
			last, opened = size-opened[len(opened)-1], opened[:len(opened)-1]
		default:
			size, last = size+max(1, utf16Length(quoted)), 1
		}
	}
	if ignoresCase.MatchString(pattern) {
		size += 500 * len(wideRange.FindAllString(pattern, -1))
	}
	return size + 50*(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
}

func isPattern(pattern string) bool {
	if pattern == "" || utf16Length(pattern) > 512 || patternSize(pattern) > 2048 {
		return false
	}
	_, err := regexp.Compile(pattern)
	return err == nil
}

// outOfSteps ends a whole decision, however deep in its rules the match lies.
type outOfSteps struct{}

// stopWith is deferred by each decision, and gives it this result if it runs out of steps.
func stopWith(result *error, code refusal) {
	if cause := recover(); is[outOfSteps](cause) {
		*result = code
	} else if cause != nil {
		panic(cause)
	}
}

func patternMatches(value, pattern string) bool {
	if patternSize(pattern)*(utf16Length(value)+1) > maxSteps {
		panic(outOfSteps{})
	}
	// Anchors cannot be added to the text of a pattern that ends inside \Q.
	compiled := regexp.MustCompile(pattern)
	compiled.Longest()
	span := compiled.FindStringIndex(value)
	return span != nil && span[1]-span[0] == len(value)
}
