package report

import (
	"strconv"
	"strings"
)

// Printable escapes, as Go does, whatever in a caller's text could move a cursor, reorder a line or break XML.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
