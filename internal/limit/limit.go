// Package limit bounds what one request may ask for, and all of them together.
// Costs are checked as float64 estimates, which cannot overflow, before anything is allocated.
package limit

import (
	"math"
	"strconv"
	"strings"

	"credence/internal/fault"
)

// Limits are the operator's settings. The tags make each a flag of the server.
type Limits struct {
	JSONBytes      int64 `name:"max-json-bytes" default:"67108864" help:"Largest JSON request body, in bytes."`
	UploadBytes    int64 `name:"max-upload-bytes" default:"2147483648" help:"Largest request body that has a file, in bytes as sent."`
	DecodedBytes   int64 `name:"max-decoded-bytes" default:"8589934592" help:"Largest file once it is decompressed, in bytes."`
	RecordBytes    int64 `name:"max-record-bytes" default:"16777216" help:"Longest row of a text file, in bytes."`
	Columns        int64 `name:"max-columns" default:"100000" help:"Most columns in a table, used or not."`
	Terms          int64 `name:"max-terms" default:"5000" help:"Most terms in a formula, once it is expanded."`
	Coefficients   int64 `name:"max-coefficients" default:"2000" help:"Most coefficients in a model."`
	GroupEffects   int64 `name:"max-group-effects" default:"200000" help:"Most group effects in a model."`
	NoiseGroups    int64 `name:"max-noise-groups" default:"1000" help:"Most noise groups in a model."`
	Inequalities   int64 `name:"max-inequalities" default:"2000" help:"Most comparisons in the constraints, or in one hypothesis."`
	Predictions    int64 `name:"max-predictions" default:"100000" help:"Most rows to predict, derived values or hypotheses."`
	Quantiles      int64 `name:"max-quantiles" default:"100" help:"Most quantiles in a summary."`
	Chains         int64 `name:"max-chains" default:"64" help:"Most chains."`
	Draws          int64 `name:"max-draws" default:"10000000" help:"Most draws in a request."`
	Models         int64 `name:"max-models" default:"100000" help:"Most stored models."`
	ModelBytes     int64 `name:"max-model-bytes" default:"33554432" help:"Largest stored model, in bytes."`
	HeldValues     int64 `name:"max-held-values" default:"100000000" help:"Most numbers that a request may hold in memory."`
	StreamedValues int64 `name:"max-streamed-values" default:"2000000000" help:"Most numbers that a request may draw: draws times columns."`

	// Account is set in each request's own copy.
	Account *Account `kong:"-"`
}

// Hold refuses to hold more numbers than one request may, and otherwise reserves their memory.
func (l *Limits) Hold(values float64, things, pointer string) error {
	if err := Check(values, l.HeldValues, "max-held-values", things, pointer); err != nil {
		return err
	}
	return l.Account.Reserve(8*values, things, pointer)
}

// Check refuses a count of things that is over the limit most, and names the
// setting that raises it: Check(n, l.Draws, "max-draws", "draws", pointer).
func Check(count float64, most int64, setting, things, pointer string) error {
	if count <= float64(most) {
		return nil
	}
	return fault.New(fault.TooLarge, pointer,
		"the request has %s %s, and the limit is %d: ask for less, or raise the server's --%s (CREDENCE_%s)",
		strconv.FormatFloat(math.Ceil(count), 'g', 15, 64), things, most, setting, strings.ToUpper(strings.ReplaceAll(setting, "-", "_")))
}
