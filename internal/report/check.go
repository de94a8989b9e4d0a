package report

// CheckRequest asks how well the model fits its rows.
type CheckRequest struct {
	Worst *float64 `json:"worst"` // a whole number; nil for the default
}

// FitCheck says how well the model fits its rows.
type FitCheck struct {
	R2  Marginal    `json:"r2"`
	LOO LeaveOneOut `json:"loo"`
}

// LeaveOneOut says how well each row is predicted from the others.
type LeaveOneOut struct {
	Method      string   `json:"method"`
	ELPD        Number   `json:"elpd"`
	SE          Number   `json:"se"`
	PLOO        Number   `json:"p_loo"`
	MaxParetoK  *Number  `json:"max_pareto_k,omitzero"`
	HighParetoK *int     `json:"high_pareto_k,omitzero"`
	Worst       []RowFit `json:"worst"`
}

// RowFit is one row, predicted from the others.
type RowFit struct {
	Row        int     `json:"row"`
	LogDensity Number  `json:"log_density"`
	Observed   Number  `json:"observed"`
	Expected   Number  `json:"expected"`
	ParetoK    *Number `json:"pareto_k,omitzero"`
}
