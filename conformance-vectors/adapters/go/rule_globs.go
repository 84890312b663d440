// The glob rule. One matcher serves values and, for narrowing, the pieces of another pattern.

package main

import (
	"slices"
	"strings"
)

// A piece of a glob is a character or, below zero, a wildcard.
const (
	anyOne rune = -1 - iota
	anyInSegment
	anyRun
	anyFolders
)

func readGlob(pattern string) (pieces []rune, ok bool) {
	text := []rune(pattern)
	for i := 0; i < len(text); i++ {
		piece, next := text[i], string(text[i+1:min(i+3, len(text))])
		switch {
		case piece == '[', piece == '{', piece == '\\' && next == "":
			return nil, false
		case piece == '\\':
			piece, i = text[i+1], i+1
		case piece == '?':
			piece = anyOne
		case piece == '*' && next == "*/" && (i == 0 || text[i-1] == '/'):
			piece, i = anyFolders, i+2
		case piece == '*' && strings.HasPrefix(next, "*"):
			piece, i = anyRun, i+1
		case piece == '*':
			piece = anyInSegment
		}
		pieces = append(pieces, piece)
	}
	return pieces, utf16Length(pattern) <= 1024
}

func isGlob(pattern string) bool {
	_, ok := readGlob(pattern)
	return ok
}

func globMatches(value, pattern string) bool {
	return !slices.Contains(strings.Split(value, "/"), "..") && globAccepts(pattern, []rune(value))
}

func globWithin(child, parent string) bool {
	pieces, _ := readGlob(child)
	return globAccepts(parent, pieces)
}

func globAccepts(pattern string, symbols []rune) bool {
	pieces, _ := readGlob(pattern)
	// reached[n] says whether the pieces so far can match the first n symbols.
	reached := make([]bool, len(symbols)+1)
	reached[0] = true
	for _, piece := range pieces {
		next, hasBegun := make([]bool, len(reached)), false
		next[0] = reached[0] && piece <= anyInSegment
		for n, symbol := range symbols {
			hasBegun = hasBegun || reached[n]
			inSegment := symbol != '/' && symbol > anyRun
			switch piece {
			case anyFolders:
				next[n+1] = reached[n+1] || hasBegun && symbol == '/' || next[n] && symbol == anyFolders
			case anyRun:
				next[n+1] = reached[n+1] || hasBegun
			case anyInSegment:
				next[n+1] = reached[n+1] || next[n] && inSegment
			case anyOne:
				next[n+1] = reached[n] && inSegment && symbol != anyInSegment
			default:
				next[n+1] = reached[n] && symbol == piece
			}
		}
		reached = next
	}
	return reached[len(symbols)]
}
