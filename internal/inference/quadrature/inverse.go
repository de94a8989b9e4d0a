package quadrature

import "math"

// Inverse is a fast inverse of a Density's distribution function, for drawing.
//
// Each panel is cut into slivers, over which the density is taken as linear.
// That moves the distribution function by about 10⁻⁶ at most, far less than
// any permitted number of draws could show.
type Inverse struct {
	slivers []sliver
	guide   []int32 // guide[i] is the sliver that holds probability i/len(guide) (Chen and Asau 1974)
}

type sliver struct {
	from, width float64
	below, upTo float64 // the distribution function at each end
	start       float64 // the density at from, over its mean in the sliver
}

// Inverse tabulates the inverse distribution function.
func (d *Density) Inverse() *Inverse {
	inv := &Inverse{}
	total := 0.0
	for _, p := range d.panels {
		count := 8 + int(400*math.Sqrt(p.mass)) // The error goes as the mass over the square of the count.
		width, first, sum := (p.to-p.from)/float64(count), len(inv.slivers), 0.0
		left := d.pdf(p.from)
		for i := range count {
			from := p.from + float64(i)*width
			right := d.pdf(from + width)
			if left+right > 0 {
				inv.slivers = append(inv.slivers, sliver{from, width, sum, sum + left + right, 2 * left / (left + right)})
				sum += left + right
			}
			left = right
		}
		for i := first; i < len(inv.slivers); i++ {
			s := &inv.slivers[i]
			s.below, s.upTo = total+s.below/sum*p.mass, total+s.upTo/sum*p.mass
		}
		total += p.mass
	}
	inv.slivers[len(inv.slivers)-1].upTo = max(total, 1)

	inv.guide = make([]int32, 2048)
	at := 0
	for i := range inv.guide {
		for inv.slivers[at].upTo < float64(i)/float64(len(inv.guide)) {
			at++
		}
		inv.guide[i] = int32(at)
	}
	return inv
}

// At returns the quantile at p, which must be strictly between 0 and 1.
func (inv *Inverse) At(p float64) float64 {
	at := inv.guide[int(p*float64(len(inv.guide)))]
	for inv.slivers[at].upTo < p {
		at++
	}
	s := &inv.slivers[at]
	// The root x of start·x + (1 − start)·x² = q.
	q := (p - s.below) / (s.upTo - s.below)
	return s.from + s.width*2*q/(s.start+math.Sqrt(s.start*s.start+4*(1-s.start)*q))
}
