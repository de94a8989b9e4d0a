package formula

// Names returns the names in a formula that would be columns, as far as it can be read.
func Names(text string) []string {
	var names []string
	s := scanner{text: text}
	for s.advance(); s.token.kind != endToken; s.advance() {
		if s.token.kind == nameToken {
			names = append(names, s.token.text)
		}
	}
	return names
}

// HasDot reports whether a formula has a dot, and so depends on which columns there are.
func HasDot(text string) bool {
	s := scanner{text: text}
	for s.advance(); s.token.kind != endToken; s.advance() {
		if s.token.kind == symbolToken && s.token.text == "." {
			return true
		}
	}
	return false
}
