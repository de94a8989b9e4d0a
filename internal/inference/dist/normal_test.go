package dist

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCDFAndPDFAgreeWithEachAlone(t *testing.T) {
	n := Normal{}
	for x := -9.0; x <= 9; x += 1.0 / 1024 {
		cdf, pdf := n.CDFAndPDF(x)
		// The first terms left out are (1/16)⁸/8! and (1/16)⁷/7!, and rounding x/√2 costs each CDF up to x² ulps.
		require.InEpsilon(t, n.CDF(x), cdf, 6e-15+2*(x*x+2)*0x1p-52, "at %g", x)
		require.InEpsilon(t, math.Exp(n.LogPDF(x)), pdf, 1e-12, "at %g", x)
	}
}
