package report_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/go-json-experiment/json"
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
		PriorUsed: &model.PriorUsed{Coefficients: map[string]model.NormalPrior{"c": {}, "a": {}, "d": {}, "b": {}}},
	}
	var text bytes.Buffer
	require.NoError(t, summary.WriteJSON(&text))
	assert.Contains(t, text.String(), `{"z":{"mean":1e-7,"sd":null,"quantiles":{}},"a":{"mean":0,"sd":0,"quantiles":{"0.5":null}}}`)
	assert.Regexp(t, `"coefficients":\{"a".*"b".*"c".*"d"`, text.String())
	assert.Contains(t, text.String(), `"warnings":[]`)
}

func TestOrderedReadsInOrder(t *testing.T) {
	var derived report.Ordered[string]
	require.NoError(t, json.Unmarshal([]byte(`{"z": "1", "a": "2"}`), &derived))
	assert.Equal(t, report.Ordered[string]{{Name: "z", Value: "1"}, {Name: "a", Value: "2"}}, derived)
	assert.Error(t, json.Unmarshal([]byte(`["z"]`), &derived))
}
