package table

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Similar finds two labels that a reader would take for one: they differ only in
// case, in spacing, in a final full stop, or in how Unicode encodes their letters.
func Similar(labels []string) (a, b string, found bool) {
	seen := make(map[string]string, len(labels))
	for _, label := range labels {
		key := strings.Map(func(c rune) rune {
			if unicode.IsSpace(c) || c >= unicode.MaxASCII && unicode.Is(unicode.Cf, c) {
				return -1
			}
			return unicode.ToLower(c)
		}, norm.NFKC.String(label))
		key = strings.TrimSuffix(key, ".")
		if other, ok := seen[key]; ok {
			return other, label, true
		}
		seen[key] = label
	}
	return "", "", false
}
