package handlers

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/report"
)

// answerBy streams the summary of a model for each level of the column r.By.
func (s *Service) answerBy(ctx context.Context, x *exchange, style *summaryStyle, r *regressionRequest) error {
	split, err := model.NewSplit(&r.Spec, r.source(), r.Predict, r.By, &x.limits)
	if err != nil {
		return err
	}
	return s.answerEach(ctx, x, style, len(split.Levels), func(level int, _ *limit.Limits) (jsontext.Value, request, error) {
		member := &levelRequest{&split.Spec, r.Query}
		member.Rows, member.Predict = split.Part(level)
		id, _ := jsontext.AppendQuote(nil, split.Levels[level]) // It replaces what is not UTF-8.
		return id, member, nil
	})
}

// levelRequest is the model of one level, whose data are its query's rows.
type levelRequest struct {
	spec *model.Spec
	report.Query
}

func (r *levelRequest) query() *report.Query { return &r.Query }

func (r *levelRequest) compile(ctx context.Context, limits *limit.Limits) (*model.Model, error) {
	return compileFrom(ctx, r.spec, r.Rows, limits)
}
