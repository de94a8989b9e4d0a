package report

import (
	"math"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/limit"
	"credence/internal/model"
	"credence/internal/table"
)

func TestWhatAQueryListsAndWants(t *testing.T) {
	var limits limit.Limits
	_, err := kong.Must(&limits).Parse(nil)
	require.NoError(t, err)
	columns := func(text string) *table.Table {
		rows, err := table.FromColumns([]byte(text), "", math.MaxInt64)
		require.NoError(t, err)
		return rows
	}
	spec := &model.Spec{Formula: "y ~ x + (x | g)"}
	data, err := model.Fold(t.Context(), spec, model.Source{Table: columns(`{"y": [1, 2, 4], "x": [0, 1, 3], "g": [1, 2, 3]}`)}, &limits)
	require.NoError(t, err)
	m, err := model.Compile(t.Context(), spec, data, &limits)
	require.NoError(t, err)

	for _, c := range []struct {
		query            Query
		listed, unwanted string
	}{
		{Query{}, "Intercept x g[1] g[2] g[3] x:g[1] x:g[2] x:g[3] sigma sigma2 tau[g] tau[x:g] cor[Intercept,x|g]", ""},
		{Query{Select: []string{"tau[*]", "x:g[*]", "x"}}, "tau[g] tau[x:g] x:g[1] x:g[2] x:g[3] x", "Intercept g[1] g[2] g[3]"},
		{Query{
			Select: []string{"sigma"}, Derived: Ordered[string]{{"d", "x + x:g[1]"}}, Hypotheses: []string{"g[2] > 0"},
			Predict: columns(`{"x": [0], "g": [3]}`),
		}, "sigma", "g[1] x:g[2] x:g[3]"},
	} {
		p, err := resolve(m, &c.query, &limits)
		require.NoError(t, err)
		var listed, unwanted []string
		for _, o := range p.parameters {
			listed = append(listed, o.name)
			assert.Equal(t, strings.HasPrefix(o.name, "cor"), o.bounded)
		}
		for j, is := range p.unwanted() {
			if is {
				unwanted = append(unwanted, m.Core.Names[j])
			}
		}
		assert.Equal(t, c.listed, strings.Join(listed, " "))
		assert.Equal(t, c.unwanted, strings.Join(unwanted, " "))
	}
}
