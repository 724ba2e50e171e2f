package selection

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// These checks read gojq's syntax tree to find programs that do not use .body,
// so that it need not be decoded. That saves about 6% of the CPU time of a run
// with such a program. When unsure, they report false.

// ignoresBody reports whether q, given the view, neither reads .body nor gives
// a result that holds the view.
func ignoresBody(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case len(q.FuncDefs) > 0 || len(q.Patterns) > 0 || isAssignment(q.Op):
		return false
	case q.Term != nil:
		return termIgnoresBody(q.Term)
	case q.Op == gojq.OpPipe: // The right side sees only what the left gave.
		return ignoresBody(q.Left)
	}
	return ignoresBody(q.Left) && ignoresBody(q.Right)
}

func termIgnoresBody(t *gojq.Term) bool {
	// An index in a suffix is computed from the view, as in .attributes[.body.key].
	if slices.ContainsFunc(t.SuffixList, func(s *gojq.Suffix) bool {
		return s.Index != nil && (!stringIgnoresBody(s.Index.Str) || !ignoresBody(s.Index.Start) || !ignoresBody(s.Index.End))
	}) {
		return false
	}
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeIndex:
		return t.Index.Name != "" && t.Index.Name != "body" && t.Index.Name != "payload"
	case gojq.TermTypeString:
		return stringIgnoresBody(t.Str)
	case gojq.TermTypeUnary:
		return termIgnoresBody(t.Unary.Term)
	case gojq.TermTypeQuery:
		return ignoresBody(t.Query)
	case gojq.TermTypeArray:
		return ignoresBody(t.Array.Query)
	case gojq.TermTypeObject:
		return !slices.ContainsFunc(t.Object.KeyVals, func(kv *gojq.ObjectKeyVal) bool {
			if kv.Val == nil { // {job} is short for {job: .job}.
				return kv.Key == "" || kv.Key == "body"
			}
			return !stringIgnoresBody(kv.KeyString) || !ignoresBody(kv.KeyQuery) || !ignoresBody(kv.Val)
		})
	case gojq.TermTypeIf:
		return t.If.Else != nil && everyBranch(t.If, ignoresBody)
	case gojq.TermTypeFunc:
		return len(t.Func.Args) == 0 && (t.Func.Name == "now" || t.Func.Name == "empty" || strings.HasPrefix(t.Func.Name, "$"))
	default:
		return false
	}
}

func stringIgnoresBody(s *gojq.String) bool {
	return s == nil || !slices.ContainsFunc(s.Queries, func(q *gojq.Query) bool { return !ignoresBody(q) })
}

// keepsBody reports whether q, given the view, gives it back with .body neither
// read nor changed.
func keepsBody(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case len(q.FuncDefs) > 0 || len(q.Patterns) > 0:
		return false
	case q.Op == gojq.OpPipe:
		return keepsBody(q.Left) && keepsBody(q.Right)
	case isAssignment(q.Op):
		return otherField(q.Left) && (q.Op == gojq.OpModify || ignoresBody(q.Right))
	case q.Term == nil || len(q.Term.SuffixList) > 0:
		return false
	}
	switch t := q.Term; t.Type {
	case gojq.TermTypeIdentity:
		return true
	case gojq.TermTypeQuery:
		return keepsBody(t.Query)
	case gojq.TermTypeIf:
		return everyBranch(t.If, keepsBody)
	case gojq.TermTypeFunc:
		return t.Func.Name == "del" && len(t.Func.Args) == 1 && otherField(t.Func.Args[0])
	default:
		return false
	}
}

// otherField reports whether q is a path into a field other than body.
func otherField(q *gojq.Query) bool {
	return q.Term != nil && q.Term.Type == gojq.TermTypeIndex && ignoresBody(q)
}

// everyBranch reports whether the conditions ignore the body, and the branches pass.
func everyBranch(i *gojq.If, passes func(*gojq.Query) bool) bool {
	return ignoresBody(i.Cond) && passes(i.Then) && passes(i.Else) &&
		!slices.ContainsFunc(i.Elif, func(e *gojq.IfElif) bool { return !ignoresBody(e.Cond) || !passes(e.Then) })
}
