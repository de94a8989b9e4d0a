package handlers

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/report"
	"credence/internal/table"
)

// request is a model and what to report of it.
type request interface {
	compile(ctx context.Context, limits *limit.Limits) (*model.Model, error)
	query() *report.Query
}

type normalRequest struct {
	report.Query
	Data  model.Sample         `json:"data"`
	Prior *model.NormalInvChi2 `json:"prior"`
}

func (r *normalRequest) query() *report.Query { return &r.Query }

func (r *normalRequest) compile(ctx context.Context, _ *limit.Limits) (*model.Model, error) {
	return model.OneSample(ctx, r.Data, r.Prior)
}

var normalFields = directFields[*normalRequest]{
	"/data/y":        direct(vector, func(r *normalRequest) *[]float64 { return &r.Data.Y }),
	"/sampling/seed": direct(seed, func(r *normalRequest) *uint64 { return &r.Sampling.Seed }),
}

type regressionRequest struct {
	model.Spec
	report.Query
	By   string `json:"by"`
	Data struct {
		Table   *table.Table   `json:"-"`
		X       [][]float64    `json:"-"`
		Y       []float64      `json:"-"`
		Names   []string       `json:"names"`
		Stats   *model.Stats   `json:"stats"`
		Moments *model.Moments `json:"moments"`
	} `json:"data"`
}

func (r *regressionRequest) query() *report.Query { return &r.Query }

func (r *regressionRequest) source() model.Source {
	source := model.Source{Table: r.Data.Table, Stats: r.Data.Stats, Moments: r.Data.Moments}
	if r.Data.X != nil {
		source.Matrix = &model.Matrix{X: r.Data.X, Y: r.Data.Y, Names: r.Data.Names}
	}
	return source
}

func (r *regressionRequest) compile(ctx context.Context, limits *limit.Limits) (*model.Model, error) {
	if r.By != "" {
		return nil, fault.New(fault.InvalidRequest, "/by", "by fits many models, which a plot, a stream of draws or a line of a batch cannot hold: send it to /v1/regression")
	}
	r.Rows = r.source()
	return compileFrom(ctx, &r.Spec, r.Rows, limits)
}

func compileFrom(ctx context.Context, spec *model.Spec, source model.Source, limits *limit.Limits) (*model.Model, error) {
	data, err := model.Fold(ctx, spec, source, limits)
	if err != nil {
		return nil, err
	}
	return model.Compile(ctx, spec, data, limits)
}

var regressionFields = directFields[*regressionRequest]{
	"/data/columns":              directTable(table.FromColumns, func(r *regressionRequest) **table.Table { return &r.Data.Table }),
	"/data/rows":                 directTable(table.FromRows, func(r *regressionRequest) **table.Table { return &r.Data.Table }),
	"/data/x":                    direct(matrixWithGaps, func(r *regressionRequest) *[][]float64 { return &r.Data.X }),
	"/data/y":                    direct(vectorWithGaps, func(r *regressionRequest) *[]float64 { return &r.Data.Y }),
	"/data/stats/xtx":            direct(matrix, func(r *regressionRequest) *[][]float64 { return &r.Data.Stats.XtX }),
	"/data/stats/xty":            direct(vector, func(r *regressionRequest) *[]float64 { return &r.Data.Stats.XtY }),
	"/data/moments/cells":        directTable(table.ReadCells, func(r *regressionRequest) *table.Cells { return &r.Data.Moments.Cells }),
	"/prior/joint/mean":          direct(vector, func(r *regressionRequest) *[]float64 { return &r.Prior.Joint.Mean }),
	"/prior/joint/covariance":    direct(matrix, func(r *regressionRequest) *[][]float64 { return &r.Prior.Joint.Covariance }),
	"/prior/joint/precision":     direct(matrix, func(r *regressionRequest) *[][]float64 { return &r.Prior.Joint.Precision }),
	"/noise/covariance":          direct(matrix, func(r *regressionRequest) *[][]float64 { return &r.Noise.Covariance }),
	"/noise/relative_covariance": direct(matrix, func(r *regressionRequest) *[][]float64 { return &r.Noise.RelativeCovariance }),
	"/predict/columns":           directTable(table.FromColumns, func(r *regressionRequest) **table.Table { return &r.Predict }),
	"/predict/rows":              directTable(table.FromRows, func(r *regressionRequest) **table.Table { return &r.Predict }),
	"/sampling/seed":             direct(seed, func(r *regressionRequest) *uint64 { return &r.Sampling.Seed }),
}

func vector(value jsontext.Value, pointer string) ([]float64, error) {
	return table.ReadVector(value, pointer, table.NullIsError)
}

func vectorWithGaps(value jsontext.Value, pointer string) ([]float64, error) {
	return table.ReadVector(value, pointer, table.NullIsMissing)
}

func matrix(value jsontext.Value, pointer string) ([][]float64, error) {
	return table.ReadMatrix(value, pointer, table.NullIsError)
}

func matrixWithGaps(value jsontext.Value, pointer string) ([][]float64, error) {
	return table.ReadMatrix(value, pointer, table.NullIsMissing)
}

// exactSeeds bounds the seeds that every JSON library carries without rounding.
const exactSeeds = 1 << 53

func freshSeed() uint64 { return rand.Uint64N(exactSeeds) }

// seed reads a number that the schema has found whole and not negative.
func seed(value jsontext.Value, pointer string) (uint64, error) {
	if digits, err := strconv.ParseUint(string(value), 10, 64); err == nil {
		return digits, nil
	}
	if whole, err := strconv.ParseFloat(string(value), 64); err == nil && whole < exactSeeds {
		return uint64(whole), nil
	}
	return 0, fault.New(fault.InvalidRequest, pointer, "the seed is too large: keep it below 2^53, or below 2^64 if it is written in plain digits")
}
