// Package selection runs the user's rules on a message: which to pick, how to
// change them, and how to group them. A rule that fails, never ends or eats
// memory on one message is a fault of that message alone.
//
// Everything that it compiles is safe for concurrent use.
package selection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/selection/when"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// Selector is a compiled [redrive.Selection].
type Selector struct {
	// filters are the shorthands, which cannot fail and so run first.
	filters   []func(*message.View) bool
	program   *program
	predicate redrive.Predicate
	now       time.Time
}

// Compile reports everything that is wrong with s. Ages count back from now.
func Compile(s redrive.Selection, now time.Time, predicates map[string]redrive.Predicate) (*Selector, error) {
	sel := &Selector{now: now}
	if s.Job != "" {
		sel.filter(func(v *message.View) bool { return v.Job == s.Job })
	}
	if s.Reason != "" {
		sel.filter(func(v *message.View) bool { return v.Reason == s.Reason })
	}
	sel.filterIDs(s.IDs)
	err := errors.Join(
		sel.filterTimes(s.Since, s.Until),
		sel.filterOrigin(s.Origin),
		sel.filterError(s.Error),
		sel.setProgram(s.Select),
		sel.setPredicate(s.Predicate, predicates),
	)
	if err != nil {
		return nil, err
	}
	return sel, nil
}

// Check reports every error that compiling would, except an unknown predicate,
// since a client cannot know the worker's. An empty program is skipped.
func Check(s redrive.Selection, transform, groupBy string) error {
	now := time.Now()
	s.Predicate = ""
	_, err := Compile(s, now, nil)
	var transformErr, groupByErr error
	if transform != "" {
		_, transformErr = CompileTransform(transform, now)
	}
	if groupBy != "" {
		_, groupByErr = CompileGroupBy(groupBy, now)
	}
	return errors.Join(err, transformErr, groupByErr)
}

// All reports whether no field was set, so that every message matches.
func (s *Selector) All() bool { return len(s.filters) == 0 && s.program == nil && s.predicate == nil }

// Match reports whether v passes every rule. The jq program passes it when any
// of its results is true. A result other than true, false or null is a fault,
// so that `.job = "x"`, mistyped for ==, does not pick every message.
func (s *Selector) Match(ctx context.Context, v *message.View) (bool, *cause.Fault) {
	for _, passes := range s.filters {
		if !passes(v) {
			return false, nil
		}
	}
	if s.program != nil {
		if matched, fault := s.runProgram(ctx, v); !matched {
			return false, fault
		}
	}
	if s.predicate != nil {
		return s.runPredicate(v)
	}
	return true, nil
}

func (s *Selector) runProgram(ctx context.Context, v *message.View) (bool, *cause.Fault) {
	results, fault := s.program.run(ctx, s.program.input(v, s.now), 1, func(result any) bool { return result != nil && result != false })
	switch {
	case fault != nil || len(results) == 0:
		return false, fault
	case results[0] != true:
		return false, s.program.fault("gave " + kindOf(results[0]) + `; it must give true or false, as .job == "x" does`)
	}
	return true, nil
}

func (s *Selector) runPredicate(v *message.View) (matched bool, fault *cause.Fault) {
	defer func() {
		if r := recover(); r != nil { // The value may quote the body, so only its type is given.
			fault = &cause.Fault{Cause: cause.SelectFailed, Detail: fmt.Sprintf("the predicate panicked with a %T", r)}
		}
	}()
	return s.predicate(v.Public()), nil
}

func (s *Selector) filter(passes func(*message.View) bool) { s.filters = append(s.filters, passes) }

func (s *Selector) filterIDs(ids []string) {
	if len(ids) == 0 {
		return
	}
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	s.filter(func(v *message.View) bool { return wanted[v.Message.ID] })
}

func (s *Selector) filterTimes(sinceText, untilText string) error {
	bound := func(option, text string, passes func(failed, bound time.Time) bool) (time.Time, error) {
		if text == "" {
			return time.Time{}, nil
		}
		t, err := when.Parse(text, s.now)
		if err != nil {
			return time.Time{}, fmt.Errorf("%s %w", option, err)
		}
		s.filter(func(v *message.View) bool { return passes(v.FailedAt, t) })
		return t, nil
	}
	since, sinceErr := bound("since", sinceText, func(failed, since time.Time) bool { return !failed.Before(since) })
	until, untilErr := bound("until", untilText, time.Time.Before)
	if !since.IsZero() && !until.IsZero() && !since.Before(until) {
		return fmt.Errorf("since %q (%s) is not before until %q (%s), so nothing can match; give since the earlier time",
			sinceText, since.Format(time.RFC3339), untilText, until.Format(time.RFC3339))
	}
	return errors.Join(sinceErr, untilErr)
}

func (s *Selector) filterOrigin(origin string) error {
	if origin == "" {
		return nil
	}
	// An origin may be the ARN of something else, such as a function.
	if _, err := arn.Parse(origin); err != nil && !strings.HasPrefix(origin, "arn:") {
		return fmt.Errorf("origin %.100q is no queue; give a queue's name, URL or ARN, or test .origin in select", origin)
	}
	name := arn.Name(origin)
	s.filter(func(v *message.View) bool {
		return v.Origin == name || strings.Contains(v.Origin, name) && arn.Name(v.Origin) == name
	})
	return nil
}

func (s *Selector) filterError(pattern string) error {
	if pattern == "" {
		return nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return fmt.Errorf("error %.100q is no regular expression (%.100s); put a backslash before punctuation that is meant as text",
			pattern, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	s.filter(func(v *message.View) bool { return re.MatchString(v.Error) })
	return nil
}

func (s *Selector) setProgram(text string) (err error) {
	if text != "" {
		s.program, err = compile("select", cause.SelectFailed, text, ignoresBody)
	}
	return err
}

func (s *Selector) setPredicate(name string, predicates map[string]redrive.Predicate) error {
	if name == "" {
		return nil
	}
	s.predicate = predicates[name]
	if s.predicate != nil {
		return nil
	}
	if len(predicates) == 0 {
		return fmt.Errorf("predicate %q is unknown, and the worker has none; register it there, or use select", name)
	}
	return fmt.Errorf("predicate %q is unknown; give one that the worker has: %s",
		name, strings.Join(slices.Sorted(maps.Keys(predicates)), ", "))
}
