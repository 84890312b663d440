// The subpath, files_under and url rules. Each reader gives nil for text that its rule refuses.

package main

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/unicode/norm"
)

const control, space = `\x00-\x1f\x7f-\x9f`, `\t-\r\p{Z}\x{feff}`

var (
	pathStart     = regexp.MustCompile(`^(?:([A-Za-z]:)/|/(?:[^/]|$))`)
	unclearPath   = regexp.MustCompile(`(?i)[\\` + control + `]|[` + space + `"'](/\.?)*$|%(2e|2f|5c|00)`)
	parentSegment = regexp.MustCompile(`(^|[/\\])[` + space + `]*\.\.[` + space + `.]*([/\\]|$)`)
	unclearName   = regexp.MustCompile(`:|[. ]$`)
	schemes       = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z0-9+.-]+:)+`)
	fileScheme    = regexp.MustCompile(`(?i)(^|[:+])file[:+]`)
	localFile     = regexp.MustCompile(`(?i)^file:(?://(?:localhost)?)?(/(?:[^/?#][^?#]*)?)$`)
	drivePath     = regexp.MustCompile(`^/([A-Za-z]:/)`)
	writtenURL    = regexp.MustCompile(`^[^:/]+://(\[[^\]/]*\]|[!"$-.0-9;->A-~]+)(?::\d+)?(/[^?#]*)?(?:[?#]|$)`)
	unclearURL    = regexp.MustCompile(`[\\` + space + control + `]`)
	escapingPath  = regexp.MustCompile(`(?i)/(\.|%2e){2}([/;]|$)|%(2f|5c|00|25)`)
	hostLabels    = regexp.MustCompile(`^[a-z0-9_-][a-z0-9_.-]*$`)
)

func utf16Length(text string) int {
	return len(utf16.Encode([]rune(text)))
}

func beginsWith(segments, prefix []string) bool {
	return len(segments) >= len(prefix) && slices.Equal(segments[:len(prefix)], prefix)
}

// readPath gives the drive, which may be empty, and then the segments.
func readPath(text string) []string {
	start := pathStart.FindStringSubmatch(text)
	if start == nil || unclearPath.MatchString(text) || utf16Length(text) > 4096 ||
		parentSegment.MatchString(norm.NFKC.String(text)) {
		return nil
	}
	segments := slices.DeleteFunc(strings.Split(text, "/")[1:], func(s string) bool { return s == "" || s == "." })
	if start[1] != "" && slices.ContainsFunc(segments, unclearName.MatchString) {
		return nil
	}
	return append([]string{strings.ToUpper(start[1])}, segments...)
}

func isFolder(text string) bool { return readPath(text) != nil }

func isInside(path, folder string) bool { return beginsWith(readPath(path), readPath(folder)) }

func isNoFileOutside(uri, folder string) bool {
	if named := schemes.FindString(uri); !fileScheme.MatchString(named) {
		return named != ""
	}
	local := localFile.FindStringSubmatch(uri)
	if local == nil || strings.Contains(strings.ToLower(uri), "%2f") {
		return false
	}
	path, err := url.PathUnescape(local[1])
	return err == nil && utf8.ValidString(path) && isInside(drivePath.ReplaceAllString(path, "$1"), folder)
}

type place struct {
	scheme, host, port      string
	segments                []string
	isPathPlain, subdomains bool
}

func readURL(text string) *place {
	written := writtenURL.FindStringSubmatch(text)
	if written == nil || unclearURL.MatchString(text) || utf16Length(text) > 65536 {
		return nil
	}
	parsed, err := whatwg.Parse(text)
	if err != nil || !strings.EqualFold(written[1], parsed.Hostname()) {
		return nil
	}
	return &place{
		scheme:      parsed.Scheme(),
		host:        strings.ToLower(parsed.Hostname()),
		port:        parsed.Port(),
		segments:    strings.Split(strings.TrimSuffix(parsed.Pathname(), "/"), "/")[1:],
		isPathPlain: !escapingPath.MatchString(written[2]),
	}
}

func readBase(text string) *place {
	base := readURL(text)
	if base == nil || strings.ContainsAny(text, "?#") || !base.isPathPlain {
		return nil
	}
	if base.host, base.subdomains = strings.CutPrefix(base.host, "*."); !hostLabels.MatchString(base.host) && !strings.HasPrefix(base.host, "[") {
		return nil
	}
	return base
}

func (p *place) liesUnder(base *place) bool {
	if p == nil || p.scheme != base.scheme || p.port != base.port {
		return false
	}
	labels, isBelow := strings.CutSuffix(p.host, "."+base.host)
	isSameHost := p.host == base.host && p.subdomains == base.subdomains
	isInPath := len(base.segments) == 0 || p.isPathPlain && beginsWith(p.segments, base.segments)
	return (isSameHost || base.subdomains && isBelow && hostLabels.MatchString(labels)) && isInPath
}
