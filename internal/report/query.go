package report

import (
	"credence/internal/model"
	"credence/internal/table"
)

// Query says what to report of a posterior.
type Query struct {
	Quantiles  []float64       `json:"quantiles"` // nil for the default
	Derived    Ordered[string] `json:"derived"`
	Hypotheses []string        `json:"hypotheses"`
	Predict    *table.Table    `json:"-"`
	NewLevels  string          `json:"new_levels"` // "error", the default, or "prior"
	Compare    *Compare        `json:"compare"`
	Check      *CheckRequest   `json:"check"`
	Rows       model.Source    `json:"-"` // the request's own data, for Check; empty where the rows are not at hand
	Select     []string        `json:"select"`
	Explain    bool            `json:"explain"`
	Sampling   Sampling        `json:"sampling"`

	room int // the most values that a picture shows; 0 where there is no picture
}

// Sampling says how to draw. Zero values stand for the defaults.
type Sampling struct {
	Draws  float64 `json:"draws"` // a whole number, kept as a float so that 1e6 reads and 1e30 is refused by its limit
	Chains float64 `json:"chains"`
	Seed   uint64  `json:"seed"` // the handlers put in a fresh one where the caller gives none
	Method string  `json:"method"`
}
