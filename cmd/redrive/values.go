package main

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/selection/when"
)

// duration is a flag that also takes days and weeks.
type duration struct{ value *redrive.Duration }

func (duration) Type() string            { return "duration" }
func (d duration) Set(text string) error { return d.value.UnmarshalText([]byte(text)) }

func (d duration) String() string {
	if *d.value == 0 {
		return ""
	}
	return d.value.String()
}

// size is a flag for a number of bytes, with or without a unit.
type size struct{ bytes *int64 }

func (size) Type() string     { return "size" }
func (s size) String() string { return strconv.FormatInt(*s.bytes, 10) }

func (s size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64 {
		return errors.New("give a size such as 1000, 10GB or 512MiB")
	}
	*s.bytes = int64(bytes)
	return nil
}

func parseTime(flag, text string) (time.Time, error) {
	at, err := when.Parse(text, time.Now())
	if err != nil {
		return at, usagef("%s: %w", flag, err)
	}
	return at, nil
}

// checkQueue passes an empty reference, which is for the input's validation to judge.
func checkQueue(option, ref string) error {
	if _, err := arn.Parse(ref); err != nil && ref != "" {
		return usagef("%s %q is %w", option, ref, err)
	}
	return nil
}

// stamp writes a time for a table, in the form that the flags take.
func stamp(at time.Time) string { return at.Local().Format(time.RFC3339) }

// toOption names the target in an error, as a flag and as an input key.
const toOption = "--to (to_queue)"

func isFIFO(queue string) bool { return strings.HasSuffix(arn.Name(queue), ".fifo") }

func selectsAll(s redrive.Selection) bool { return reflect.ValueOf(s).IsZero() }
