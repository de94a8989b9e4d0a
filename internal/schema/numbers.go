package schema

import "bytes"

// The states of an automaton that accepts JSON's numbers, with commas between them. Each is a place in a
// word of moves, which holds the next state there, so that a step is one shift and has no branch.
const (
	stuck uint64 = 6 * iota
	beforeNumber
	afterMinus
	afterZero
	inWhole
	afterPoint
	inFraction
	afterE
	afterSign
	inExponent

	stateBits = 63
)

var moves = func() (byByte [256]uint64) {
	add := func(marks string, to uint64, from ...uint64) {
		for _, mark := range marks {
			for _, state := range from {
				byByte[mark] |= to << state
			}
		}
	}
	const digits = "0123456789"
	add(" \t\r\n", beforeNumber, beforeNumber)
	add("-", afterMinus, beforeNumber)
	add("0", afterZero, beforeNumber, afterMinus)
	add(digits[1:], inWhole, beforeNumber, afterMinus)
	add(digits, inWhole, inWhole)
	add(".", afterPoint, afterZero, inWhole)
	add(digits, inFraction, afterPoint, inFraction)
	add("eE", afterE, afterZero, inWhole, inFraction)
	add("+-", afterSign, afterE)
	add(digits, inExponent, afterE, afterSign, inExponent)
	add(",", beforeNumber, afterZero, inWhole, inFraction, inExponent)
	return byByte
}()

// step returns the next state in its low bits.
func step(state uint64, c byte) uint64 { return moves[c] >> (state & stateBits) }

// number moves past the number that peek found.
func (s *scanner) number() error {
	state, json, at := beforeNumber, s.json, s.at
	for ; at < len(json); at++ {
		next := step(state, json[at])
		if next&stateBits <= beforeNumber {
			break
		}
		state = next
	}
	if s.at = at; step(state, ',')&stateBits != beforeNumber {
		return errSyntax
	}
	return nil
}

// skipNumbers moves past any run of numbers that each have a comma after them, or past most of it.
func (s *scanner) skipNumbers() {
	state, rest := beforeNumber, s.json[s.at:]
	for ; len(rest) >= 8; rest = rest[8:] {
		state = step(step(step(step(state, rest[0]), rest[1]), rest[2]), rest[3])
		state = step(step(step(step(state, rest[4]), rest[5]), rest[6]), rest[7])
		if state&stateBits == stuck {
			break
		}
	}
	s.at += bytes.LastIndexByte(s.json[s.at:len(s.json)-len(rest)], ',') + 1
}
