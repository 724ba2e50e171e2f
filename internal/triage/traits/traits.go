package traits

import "slices"

// Trait is something that is true of the dead letters more often than of healthy messages.
type Trait struct {
	Field string `json:"field"`
	Kind  Kind   `json:"kind"`
	// Text says it in words: .payload.country is "NO".
	Text string `json:"text"`
	// Count of Total dead letters have the trait, and BaselineCount of BaselineTotal healthy messages.
	Count         int `json:"count"`
	Total         int `json:"total"`
	BaselineCount int `json:"baseline_count"`
	BaselineTotal int `json:"baseline_total"`
	// Select is a jq condition that picks exactly the messages with the trait.
	Select string `json:"select"`

	condition condition
}

// Comparison counts the traits that two samples showed, in all the messages.
type Comparison struct{ traits []Trait }

// Compare looks for traits. Count every message of both sides next.
func Compare(dead, baseline *Sample) *Comparison {
	c := &Comparison{}
	for _, found := range search(newSide(dead), newSide(baseline)) {
		c.traits = append(c.traits, Trait{Field: found.path.String(), Kind: found.kind, Text: found.String(), Select: found.jq(), condition: found})
	}
	return c
}

// Empty reports whether there is nothing to count.
func (c *Comparison) Empty() bool { return len(c.traits) == 0 }

// Count counts a dead letter.
func (c *Comparison) Count(fields Fields) {
	for i := range c.traits {
		c.traits[i].Total++
		if c.traits[i].condition.holds(fields) {
			c.traits[i].Count++
		}
	}
}

// CountBaseline counts a healthy message.
func (c *Comparison) CountBaseline(fields Fields) {
	for i := range c.traits {
		c.traits[i].BaselineTotal++
		if c.traits[i].condition.holds(fields) {
			c.traits[i].BaselineCount++
		}
	}
}

// Traits returns the strongest first. It is never nil.
func (c *Comparison) Traits() []Trait {
	return slices.DeleteFunc(append([]Trait{}, c.traits...), func(t Trait) bool {
		return t.Count*t.BaselineTotal <= t.BaselineCount*t.Total
	})
}
