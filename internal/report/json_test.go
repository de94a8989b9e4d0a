package report_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/model"
	"credence/internal/report"
)

func TestSummaryJSONIsOrderedAndFinite(t *testing.T) {
	summary := report.Summary{
		Method: "exact",
		Parameters: report.Ordered[report.Marginal]{
			{Name: "z", Value: report.Marginal{Mean: 1e-7, SD: report.Number(math.Inf(1))}},
			{Name: "a", Value: report.Marginal{Quantiles: report.Ordered[report.Number]{{Name: "0.5", Value: report.Number(math.NaN())}}}},
		},
		PriorUsed: &model.PriorUsed{Tau: map[string]model.ScalePrior{"c": {}, "a": {}, "d": {}, "b": {}}},
	}
	var text bytes.Buffer
	require.NoError(t, summary.WriteJSON(&text))
	assert.Contains(t, text.String(), `{"z":{"mean":1e-7,"sd":null,"quantiles":{}},"a":{"mean":0,"sd":0,"quantiles":{"0.5":null}}}`)
	assert.Regexp(t, `"tau":\{"a".*"b".*"c".*"d"`, text.String())
	assert.Contains(t, text.String(), `"warnings":[]`)
}

// fill gives every field that can be set a value that is not its zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("a"), reflect.Zero(v.Type().Elem()))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value)
			}
		}
	case reflect.String:
		v.SetString("a")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	default:
	}
}

func TestEveryFieldReachesTheJSON(t *testing.T) {
	var summary report.Summary
	written := func() string {
		var text bytes.Buffer
		require.NoError(t, summary.WriteJSON(&text))
		require.True(t, jsontext.Value(text.Bytes()).IsValid(), text.String())
		return text.String()
	}
	fill(reflect.ValueOf(&summary).Elem())
	for _, prior := range []any{&report.Conjugate{}, &model.NormalInvChi2{}, &model.PriorUsed{}} {
		fill(reflect.ValueOf(prior).Elem())
		summary.Posterior, summary.PriorUsed = prior, prior
		parts := []any{&summary, prior, &summary.Parameters[0].Value, &summary.Predictions[0]}
		if used, ok := prior.(*model.PriorUsed); ok {
			parts = append(parts, used.Sigma, &used.Coefficients[0].NormalPrior)
		}
		for _, part := range parts {
			for field, value := range reflect.ValueOf(part).Elem().Fields() {
				if !field.IsExported() || field.Name == "Proposals" || field.Name == "PriorUsed" { // One is for metrics, and one never absent.
					continue
				}
				whole, kept := written(), reflect.ValueOf(value.Interface())
				value.SetZero()
				assert.NotEqual(t, whole, written(), field.Name)
				value.Set(kept)
			}
		}
	}
}
