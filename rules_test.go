package redrive_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
)

func TestARuleInJSONHoldsWhatDiffersFromItsSweep(t *testing.T) {
	const text = `{"dlq":["*"],"bypass":true,"park_after":3,"halt_on_bounce":50,"rate":7,"rules":[` +
		`{"match":["a"],"skip":true},{"match":["b"],"bypass":false,"rate":0},{"match":["c"]},` +
		`{"match":["d"],"steps":[{"error":"a<b"},{"job":"x","bypass":false,"discard":true}]}]}`
	var in redrive.SweepInput
	require.NoError(t, json.Unmarshal([]byte(text), &in))
	require.NoError(t, in.Validate())

	assert.Equal(t, redrive.Rule{Match: redrive.Strings{"a"}, Skip: true}, in.Rules[0])
	assert.Equal(t, []redrive.Options{{ParkAfter: 3, HaltOnBounce: 50}}, in.Rules[1].Steps)
	assert.Equal(t, []redrive.Options{in.Options}, in.Rules[2].Steps)
	assert.Equal(t, redrive.Delivery{Bypass: true, Rate: 7}, in.Rules[3].Steps[0].Delivery)
	assert.Empty(t, in.Rules[3].Steps[1].Error, "a step inherits nothing from the one before")
	again, err := in.MarshalJSON()
	require.NoError(t, err)
	assert.Equal(t, text, string(again))
}

func TestABadRuleIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		`"rules": {}`:                                                        "list of objects",
		`"rules": [{"match": "a", "rat": 1}]`:                                `rule 1: unknown input key "rat"`,
		`"rules": [{"rate": 1}]`:                                             "rule 1: match is missing",
		`"rules": [{"match": "a", "skip": true, "rate": 1}]`:                 "skip leaves the queue alone",
		`"rules": [{"match": "a", "steps": []}]`:                             "steps is empty",
		`"rules": [{"match": "a", "journal_id": "j"}]`:                       "whole sweep",
		`"rules": [{"match": "a", "discard": true, "job": ""}]`:              "selection is empty in job",
		`"max": 0, "rules": [{"match": "a", "steps": [{"discard": true}]}]`:  "selection is empty in max",
		`"bypass": true, "rules": [{"match": "a", "discard": true}]`:         "discard sends nothing",
		`"rules": [{"match": "a"}, {"match": "b", "steps": [{"rate": -1}]}]`: "rule 2: rate is -1",
	} {
		var in redrive.SweepInput
		err := json.Unmarshal([]byte(`{"dlq": "*", `+keys+`}`), &in)
		if err == nil {
			err = in.Validate()
		}
		assert.ErrorContains(t, err, want, keys)
	}

	in := redrive.NewSweepInput("*")
	in.Job, in.Rules = "Fax", []redrive.Rule{{Match: redrive.Strings{"a"}, Steps: []redrive.Options{{Discard: true}}}}
	assert.ErrorContains(t, in.Validate(), "job is lifted", "its JSON would be refused at every sweep")
}
