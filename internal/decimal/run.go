package decimal

// Room is how much text past a run lets its last numbers be read as quickly as the others.
const Room = 16

// Run reads numbers as Plain does, each after at most one space, from s[at] on. It puts in dst those that the delimiter follows,
// and returns their count and the place after them. If there is room, and a number that ends otherwise stands there, that comes
// next in dst and end is past it; else end is next.
func Run(dst []float64, s []byte, at int, mark, delimiter byte) (count, next, end int) {
	for short := vectorised && mark != 0 && len(dst) > 1; count < len(dst); count++ {
		if short {
			taken, length := shortRunAVX2(dst[count:], s[at:], mark, delimiter, &shapes)
			if count, at, short = count+taken, at+length, taken > 0; count == len(dst) {
				break
			}
		}
		start := at
		if at < len(s) && s[at] == ' ' {
			start++
		}
		dst[count], end = Plain(s, start, mark)
		if end == start {
			break
		}
		if end == len(s) || s[end] != delimiter {
			return count, at, end
		}
		at = end + 1
	}
	return count, at, at
}

// shape says how to read a number that has under 16 bytes.
type shape struct {
	order    [16]byte   // takes its bytes, less the mark, to the end of a vector of zeros
	divisors [2]float64 // for a positive number and a negative one
}

// shapes go by where a number's whole part ends, and then by where it ends.
var shapes = func() (all [16][16]shape) {
	const zero = 0x80
	for point := range 16 {
		for end := point; end < 16; end++ {
			s, from, power := &all[point][end], end-1, float64(powersOfTen[max(end-point-1, 0)])
			for to := 15; to >= 0; to, from = to-1, from-1 {
				if from == point {
					from--
				}
				if s.order[to] = zero; from >= 0 {
					s.order[to] = byte(from)
				}
			}
			s.divisors = [2]float64{power, -power}
		}
	}
	return all
}()
