// The jep-ledger suite's checkpoints and proofs, on golang.org/x/mod/sumdb.

package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type treeHead struct {
	Size     int64  `json:"size"`
	RootHash string `json:"rootHash"`
}

type ledgerInput struct {
	treeHead
	Head, First, Second           treeHead
	Index                         int64
	LeafHash, Note, Origin, Proof string
	Path, VerifierKeys            []string
	Keys                          []jose.JSONWebKey
	Key                           jose.JSONWebKey
}

func parseHashes(texts ...string) (hashes []tlog.Hash, err error) {
	for _, text := range texts {
		data, err := hex.DecodeString(text)
		if err != nil || len(data) != tlog.HashSize {
			return nil, refusal("LEDGER_PROOF_MALFORMED")
		}
		hashes = append(hashes, tlog.Hash(data))
	}
	return hashes, nil
}

// tlog has one error for every bad proof. A proof over a tree of zeros shows the right length.
var zeros = tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
	return make([]tlog.Hash, len(indexes)), nil
})

func verifyInclusion(in *ledgerInput) (any, error) {
	hashes, err := parseHashes(append([]string{in.LeafHash, in.Head.RootHash}, in.Path...)...)
	if err != nil {
		return nil, err
	}
	model, err := tlog.ProveRecord(in.Head.Size, in.Index, zeros)
	switch {
	case err != nil:
		return nil, refusal("LEDGER_INDEX_OUT_OF_RANGE")
	case len(model) != len(in.Path):
		return nil, refusal("LEDGER_PATH_LENGTH")
	case tlog.CheckRecord(hashes[2:], in.Head.Size, hashes[1], in.Index, hashes[0]) != nil:
		return nil, refusal("LEDGER_ROOT_MISMATCH")
	}
	return nil, nil
}

func verifyConsistency(in *ledgerInput) (any, error) {
	if in.First.Size == 0 {
		return nil, unsupported("tlog proves nothing about an empty tree")
	}
	hashes, err := parseHashes(append([]string{in.First.RootHash, in.Second.RootHash}, in.Path...)...)
	if err != nil {
		return nil, err
	}
	model, err := tlog.ProveTree(in.Second.Size, in.First.Size, zeros)
	switch {
	case err != nil:
		return nil, refusal("LEDGER_INDEX_OUT_OF_RANGE")
	case len(model) != len(in.Path):
		return nil, refusal("LEDGER_PATH_LENGTH")
	case tlog.CheckTree(hashes[2:], in.Second.Size, hashes[1], in.First.Size, hashes[0]) != nil:
		return nil, refusal("LEDGER_ROOT_MISMATCH")
	}
	return nil, nil
}

func openWith(text string, verifiers []note.Verifier) (*note.Note, error) {
	opened, err := note.Open([]byte(text), note.VerifierList(verifiers...))
	switch err.(type) {
	case nil:
		return opened, nil
	case *note.InvalidSignatureError:
		return nil, refusal("LEDGER_NOTE_SIGNATURE")
	case *note.UnverifiedNoteError:
		return nil, refusal("LEDGER_NOTE_UNKNOWN_KEY")
	default:
		return nil, refusal("LEDGER_NOTE_MALFORMED")
	}
}

func openNote(text string, verifierKeys []string) (body string, signedBy []string, err error) {
	var verifiers []note.Verifier
	for _, key := range verifierKeys {
		verifier, err := note.NewVerifier(key)
		if err != nil {
			return "", nil, refusal("LEDGER_KEY_INVALID")
		}
		verifiers = append(verifiers, verifier)
	}
	opened, err := openWith(text, verifiers)
	if err != nil {
		return "", nil, err
	}
	for _, v := range verifiers {
		if slices.ContainsFunc(opened.Sigs, func(s note.Signature) bool { return s.Hash == v.KeyHash() }) {
			signedBy = append(signedBy, v.Name())
		}
	}
	return opened.Text, signedBy, nil
}

func verifyNote(in *ledgerInput) (any, error) {
	text, signedBy, err := openNote(in.Note, in.VerifierKeys)
	return object{"text": text, "signedBy": signedBy}, err
}

// tlog.ParseTree reads only the Go checksum database's own origin, so the lines are split here.
var checkpointForm = regexp.MustCompile(`^.+\n(0|[1-9]\d{0,15})\n(.+)\n(?:.+\n)*$`)

func (in *ledgerInput) openCheckpoint(text string) (origin string, head treeHead, err error) {
	origin, _, _ = strings.Cut(text, "\n")
	if in.Origin != "" && origin != in.Origin {
		return "", head, refusal("LEDGER_ORIGIN_MISMATCH")
	}
	verifierKeys := make([]string, len(in.Keys))
	for index, jwk := range in.Keys {
		key, _ := jwk.Key.(ed25519.PublicKey)
		if verifierKeys[index], err = note.NewEd25519VerifierKey(origin, key); err != nil {
			return "", head, refusal("LEDGER_KEY_INVALID")
		}
	}
	body, _, err := openNote(text, verifierKeys)
	if err != nil {
		return "", head, err
	}
	if lines := checkpointForm.FindStringSubmatch(body); lines != nil {
		if root, err := tlog.ParseHash(lines[2]); err == nil {
			size, err := strconv.ParseInt(lines[1], 10, 64)
			return origin, treeHead{size, hex.EncodeToString(root[:])}, err
		}
	}
	return "", head, refusal("LEDGER_CHECKPOINT_MALFORMED")
}

func verifyCheckpoint(in *ledgerInput) (any, error) {
	origin, head, err := in.openCheckpoint(in.Note)
	return object{"origin": origin, "size": head.Size, "rootHash": head.RootHash}, err
}

var proofForm = regexp.MustCompile(`^c2sp\.org/tlog-proof@v1\n(?:extra .*\n)?index (0|[1-9]\d{0,15})\n((?:.+\n)*)\n((?s).*)$`)

func verifyProofFile(in *ledgerInput) (_ any, err error) {
	parts := proofForm.FindStringSubmatch(in.Proof)
	if parts == nil {
		return nil, refusal("LEDGER_PROOF_MALFORMED")
	}
	if in.Index, err = strconv.ParseInt(parts[1], 10, 64); err != nil {
		return nil, err
	}
	for _, line := range strings.Fields(parts[2]) {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return nil, refusal("LEDGER_PROOF_MALFORMED")
		}
		in.Path = append(in.Path, hex.EncodeToString(hash[:]))
	}
	if _, in.Head, err = in.openCheckpoint(parts[3]); err != nil {
		return nil, err
	}
	_, err = verifyInclusion(in)
	return object{"index": in.Index, "size": in.Head.Size}, err
}

func signCheckpoint(in *ledgerInput) (any, error) {
	key, ok := in.Key.Key.(ed25519.PrivateKey)
	if !ok {
		return nil, refusal("LEDGER_KEY_INVALID")
	}
	verifierKey, err := note.NewEd25519VerifierKey(in.Origin, key.Public().(ed25519.PublicKey))
	if err != nil {
		return nil, err
	}
	// A signer key has its verifier key's name and id, then the algorithm (1) and the seed.
	nameAndID := verifierKey[:len(in.Origin)+len("+00000000+")]
	signer, err := note.NewSigner("PRIVATE+KEY+" + nameAndID + base64.StdEncoding.EncodeToString(append([]byte{1}, key.Seed()...)))
	if err != nil {
		return nil, refusal("LEDGER_KEY_INVALID")
	}
	root, err := parseHashes(in.RootHash)
	if err != nil {
		return nil, err
	}
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", in.Origin, in.Size, root[0])}, signer)
	return object{"note": string(signed)}, err
}
