package formula

import (
	"slices"
	"strings"

	"credence/internal/limit"
	"credence/internal/list"
	"credence/internal/memo"
)

// recent has short formulas by their text, since a caller mostly sends a few again and again.
var recent memo.Table[string, *parsed]

// parsed is a formula, and all that it depends on besides its text and its Columns.
type parsed struct {
	Formula
	reserved  []string
	mostTerms int64
}

// Parse reads a formula over the named columns. A dot stands for every column
// that is not on the left side, after a bar, or reserved. The size of the expansion
// is checked before it starts, so it counts repeated and removed terms too.
//
// The caller may change the Variables. The other slices are shared.
func Parse(text string, columns, reserved []string, limits *limit.Limits) (*Formula, error) {
	p, found := recent.Get(text)
	if !found || p.mostTerms != limits.Terms || !slices.Equal(p.Columns, columns) || !slices.Equal(p.reserved, reserved) {
		// With copies, since a name may be a part of something large.
		text, columns, reserved := strings.Clone(text), list.Map(columns, strings.Clone), list.Map(reserved, strings.Clone)
		f, err := parse(text, columns, reserved, limits)
		if err != nil {
			return nil, err
		}
		if p = (&parsed{*f, reserved, limits.Terms}); p.isSmall(text) {
			recent.Put(text, p)
		}
	}
	own := p.Formula
	own.Variables = slices.Clone(own.Variables)
	return &own, nil
}

// isSmall bounds the memory of each that is kept to about 16 kB.
func (p *parsed) isSmall(text string) bool {
	const mostText, mostNames, mostTerms = 256, 1024, 64
	names := 0
	for _, name := range slices.Concat(p.Columns, p.reserved) {
		names += len(name) + 16
	}
	return len(text) <= mostText && names <= mostNames && len(p.Terms)+len(p.Groupings) <= mostTerms
}
