package arn

import (
	"regexp"
	"strings"
)

// Kind is what an ARN that is no queue's names.
type Kind string

// The kinds of resource.
const (
	Function     Kind = "function"
	Topic        Kind = "topic"
	Bus          Kind = "bus"
	Rule         Kind = "rule"
	Subscription Kind = "subscription"
)

// Resource is a function, topic, bus, rule or subscription. Its Name has no qualifier.
type Resource struct {
	Queue
	Kind Kind
	// Qualifier is a function's version or alias, a rule's bus or a subscription's id. It may be empty.
	Qualifier string
}

var resourcePatterns = map[Kind]*regexp.Regexp{
	Function:     resourcePattern("lambda", `function:(?P<name>[\w.-]{1,64})(?::(?P<qualifier>[\w$.-]{1,128}))?`),
	Topic:        resourcePattern("sns", `(?P<name>[\w-]{1,256}(?:\.fifo)?)`),
	Subscription: resourcePattern("sns", `(?P<name>[\w-]{1,256}(?:\.fifo)?):(?P<qualifier>[\w-]{1,64})`),
	Bus:          resourcePattern("events", `event-bus/(?P<name>[\w./-]{1,256})`),
	Rule:         resourcePattern("events", `rule/(?:(?P<qualifier>[\w./-]{1,256})/)?(?P<name>[\w.-]{1,64})`),
}

func resourcePattern(service, rest string) *regexp.Regexp {
	return regexp.MustCompile(`^arn:([a-z-]+):` + service + `:([a-z0-9-]+):([0-9]{12}):` + rest + `$`)
}

// ParseResource gives the zero Resource for anything else, a queue included.
func ParseResource(ref string) Resource {
	if !strings.HasPrefix(ref, "arn:") {
		return Resource{}
	}
	//workflowcheck:ignore at most one pattern matches
	for kind, pattern := range resourcePatterns {
		if m := pattern.FindStringSubmatch(ref); m != nil {
			r := Resource{Kind: kind, Queue: Queue{Partition: m[1], Region: m[2], Account: m[3], Name: m[pattern.SubexpIndex("name")]}}
			if at := pattern.SubexpIndex("qualifier"); at >= 0 {
				r.Qualifier = m[at]
			}
			return r
		}
	}
	return Resource{}
}

// Label names a target for people: a queue by its name, and anything else with its kind, as in "function:charge".
func Label(ref string) string {
	switch r := ParseResource(ref); {
	case r.Kind == "":
		return Name(ref)
	case r.Kind == Function && r.Qualifier != "" && r.Qualifier != "$LATEST":
		return "function:" + r.Name + ":" + r.Qualifier
	default:
		return string(r.Kind) + ":" + r.Name
	}
}
