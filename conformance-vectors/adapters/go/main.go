// Command conformance-adapter takes the actect conformance suite: one JSON request a line in,
// one JSON answer a line out.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
)

// A refusal is the code of the rule that the input breaks.
type refusal string

func (r refusal) Error() string { return string(r) }

// unsupported names what the input needs and this adapter or its libraries lack.
type unsupported string

func (u unsupported) Error() string { return string(u) }

// earlierRefused keeps a refusal while a case is being set up from passing for the expected one.
func earlierRefused(err error) error {
	if _, ok := errors.AsType[refusal](err); ok {
		return fmt.Errorf("an earlier input was refused with %v", err)
	}
	return err
}

type object = map[string]any

type operation func(input json.RawMessage) (any, error)

// withDefaults is an input that has values for what a case leaves out.
type withDefaults interface{ setDefaults() }

func typed[Input any](perform func(*Input) (any, error)) operation {
	return func(raw json.RawMessage) (any, error) {
		input := new(Input)
		if defaults, ok := any(input).(withDefaults); ok {
			defaults.setDefaults()
		}
		if err := json.Unmarshal(raw, input); err != nil {
			return nil, err
		}
		return perform(input)
	}
}

var suites = map[string]map[string]operation{
	"act": {
		"verifyMandate": typed(verifyMandate),
		"verifyRecord":  typed(verifyRecord),
		"evaluate":      typed(evaluateCall),
		"checkGraph":    typed(checkRecords),
		"parseField":    typed(parseActField),
		"issue":         typed(issueMandate),
		"delegate":      typed(delegateMandate),
		"record":        typed(createRecord),
	},
	"ect": {
		"verify":      typed(verifyEct),
		"verifyField": typed(verifyEctField),
		"checkGraph":  typed(checkTasks),
		"create":      typed(createEct),
	},
	"http-sig": {
		"verify":        typed(verifySignature),
		"reserialize":   typed(reserialize),
		"signatureBase": typed(signatureBase),
		"verifyDigest":  typed(verifyDigest),
		"fulfill":       typed(fulfillSignature),
		"verifyWit":     typed(verifyWit),
		"verifyWimse":   typed(verifyWimse),
		"sign":          typed(signRequest),
		"signWimse":     typed(signWimseRequest),
	},
	"jep-ledger": {
		"verifyInclusion":   typed(verifyInclusion),
		"verifyConsistency": typed(verifyConsistency),
		"verifyNote":        typed(verifyNote),
		"verifyCheckpoint":  typed(verifyCheckpoint),
		"verifyWitnessed":   typed(verifyWitnessed),
		"signCheckpoint":    typed(signCheckpoint),
		"verifyProofFile":   typed(verifyProofFile),
	},
	"mcp-bind": {
		"deriveAction":     typed(deriveAction),
		"signRequest":      typed(signCall),
		"verifyReply":      typed(verifyReply),
		"verifyApproval":   typed(verifyApproval),
		"verifyRevocation": typed(verifyRevocation),
	},
}

type request struct {
	Version, ID      int
	Suite, Operation string
	Input            json.RawMessage
}

func answer(r request) object {
	perform := suites[r.Suite][r.Operation]
	if r.Version != 1 || perform == nil {
		return object{"id": r.ID, "unsupported": fmt.Sprintf("no %s operation %s", r.Suite, r.Operation)}
	}
	output, err := perform(r.Input)
	switch err.(type) {
	case nil:
		return object{"id": r.ID, "valid": true, "output": output}
	case refusal:
		return object{"id": r.ID, "valid": false, "code": err.Error()}
	case unsupported:
		return object{"id": r.ID, "unsupported": err.Error()}
	default:
		return object{"id": r.ID, "error": err.Error()}
	}
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		err := in.Decode(&r)
		if err == io.EOF {
			return
		}
		if err == nil {
			err = out.Encode(answer(r))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
