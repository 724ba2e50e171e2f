package selection

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// field is a key of the view that is costly to fill: body or payload. Its methods read
// gojq's syntax tree to find programs that do not use it. When unsure, they report false.
// Not decoding the body saves about 6% of the CPU time of a run with such a program.
type field string

// ignoredBy reports whether q, given the view, neither reads f nor gives
// a result that holds the view.
func (f field) ignoredBy(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case len(q.FuncDefs) > 0 || len(q.Patterns) > 0 || isAssignment(q.Op):
		return false
	case q.Term != nil:
		return f.ignoredByTerm(q.Term)
	case q.Op == gojq.OpPipe: // The right side sees only what the left gave.
		return f.ignoredBy(q.Left)
	}
	return f.ignoredBy(q.Left) && f.ignoredBy(q.Right)
}

func (f field) ignoredByTerm(t *gojq.Term) bool {
	// An index in a suffix is computed from the view, as in .attributes[.body.key].
	if slices.ContainsFunc(t.SuffixList, func(s *gojq.Suffix) bool {
		return s.Index != nil && (!f.ignoredByString(s.Index.Str) || !f.ignoredBy(s.Index.Start) || !f.ignoredBy(s.Index.End))
	}) {
		return false
	}
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeIndex:
		return t.Index.Name != "" && t.Index.Name != string(f)
	case gojq.TermTypeString:
		return f.ignoredByString(t.Str)
	case gojq.TermTypeUnary:
		return f.ignoredByTerm(t.Unary.Term)
	case gojq.TermTypeQuery:
		return f.ignoredBy(t.Query)
	case gojq.TermTypeArray:
		return f.ignoredBy(t.Array.Query)
	case gojq.TermTypeObject:
		return !slices.ContainsFunc(t.Object.KeyVals, func(kv *gojq.ObjectKeyVal) bool {
			if kv.Val == nil { // {job} is short for {job: .job}.
				return kv.Key == "" || kv.Key == string(f)
			}
			return !f.ignoredByString(kv.KeyString) || !f.ignoredBy(kv.KeyQuery) || !f.ignoredBy(kv.Val)
		})
	case gojq.TermTypeIf:
		return t.If.Else != nil && f.everyBranch(t.If, f.ignoredBy)
	case gojq.TermTypeFunc:
		return len(t.Func.Args) == 0 && (t.Func.Name == "now" || t.Func.Name == "empty" || strings.HasPrefix(t.Func.Name, "$"))
	default:
		return false
	}
}

func (f field) ignoredByString(s *gojq.String) bool {
	return s == nil || !slices.ContainsFunc(s.Queries, func(q *gojq.Query) bool { return !f.ignoredBy(q) })
}

// keptBy reports whether q, given the view, gives it back with f neither
// read nor changed.
func (f field) keptBy(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case len(q.FuncDefs) > 0 || len(q.Patterns) > 0:
		return false
	case q.Op == gojq.OpPipe:
		return f.keptBy(q.Left) && f.keptBy(q.Right)
	case isAssignment(q.Op):
		return f.isOther(q.Left) && (q.Op == gojq.OpModify || f.ignoredBy(q.Right))
	case q.Term == nil || len(q.Term.SuffixList) > 0:
		return false
	}
	switch t := q.Term; t.Type {
	case gojq.TermTypeIdentity:
		return true
	case gojq.TermTypeQuery:
		return f.keptBy(t.Query)
	case gojq.TermTypeIf:
		return f.everyBranch(t.If, f.keptBy)
	case gojq.TermTypeFunc:
		return t.Func.Name == "del" && len(t.Func.Args) == 1 && f.isOther(t.Func.Args[0])
	default:
		return false
	}
}

// isOther reports whether q is a path into a field other than f.
func (f field) isOther(q *gojq.Query) bool {
	return q.Term != nil && q.Term.Type == gojq.TermTypeIndex && f.ignoredBy(q)
}

// everyBranch reports whether the conditions ignore f, and the branches pass.
func (f field) everyBranch(i *gojq.If, passes func(*gojq.Query) bool) bool {
	return f.ignoredBy(i.Cond) && passes(i.Then) && passes(i.Else) &&
		!slices.ContainsFunc(i.Elif, func(e *gojq.IfElif) bool { return !f.ignoredBy(e.Cond) || !passes(e.Then) })
}
