// Cosigned checkpoints: golang.org/x/mod opens the note, under transparency-dev's policies and verifiers.

package main

import (
	"encoding/hex"
	"math"
	"slices"

	"github.com/transparency-dev/formats/log"
	cosignature "github.com/transparency-dev/formats/note"
	"github.com/transparency-dev/formats/policy"
	"golang.org/x/mod/sumdb/note"
)

type witnessedInput struct{ Note, Policy string }

func verifyWitnessed(in *witnessedInput) (any, error) {
	var rules policy.TLogPolicy
	if rules.Unmarshal([]byte(in.Policy)) != nil {
		return nil, refusal("LEDGER_POLICY_MALFORMED")
	}
	var logs, witnesses []note.Verifier
	for _, entry := range rules.Logs {
		logs = append(logs, entry.Verifier)
	}
	for _, entry := range rules.Witnesses {
		witnesses = append(witnesses, entry.Verifier)
	}
	if _, err := openWith(in.Note, logs); err != nil {
		return nil, err
	}
	opened, err := openWith(in.Note, slices.Concat(logs, witnesses))
	if err != nil {
		return nil, err
	}
	cosignatures := []object{}
	for _, witness := range witnesses {
		index := slices.IndexFunc(opened.Sigs, func(s note.Signature) bool { return s.Hash == witness.KeyHash() })
		if index == -1 {
			continue
		}
		time, err := cosignature.CosignatureTimestamp(opened.Sigs[index])
		if err != nil || time > math.MaxInt64 {
			return nil, refusal("LEDGER_NOTE_SIGNATURE")
		}
		cosignatures = append(cosignatures, object{"name": witness.Name(), "time": time})
	}
	if !rules.Satisfied([]byte(in.Note)) {
		return nil, refusal("LEDGER_QUORUM_UNMET")
	}
	var head log.Checkpoint
	_, err = head.Unmarshal([]byte(opened.Text))
	return object{"origin": head.Origin, "size": head.Size, "rootHash": hex.EncodeToString(head.Hash), "cosignatures": cosignatures}, err
}
