package test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// tableForms are the ways to send any rows.
var tableForms = []string{"rows", "columns", "csv", "arrow", "parquet"}

// forms lists the ways to send these. Moments square the data's condition, and have no rows for a noise matrix.
func (c *combination) forms() []string {
	if c.matrix != "" || c.condition > 1e4 {
		return tableForms
	}
	return append([]string{"moments"}, tableForms...)
}

func columnsOf(rows []object) map[string][]any {
	columns := map[string][]any{}
	for _, row := range rows {
		for name, value := range row {
			columns[name] = append(columns[name], value)
		}
	}
	return columns
}

// postRows sends a request with rows in the given form.
func (t *trial) postRows(path string, request object, form string, rows []object) *reply {
	c := t.client
	c.t.Helper()
	var data object
	switch form {
	case "rows":
		data = object{"rows": rows}
	case "columns":
		data = object{"columns": columnsOf(rows)}
	case "moments":
		data = object{"moments": t.g.moments(rows)}
	default:
		parts := []string{"request", encoded(c.t, request), "data", fileOf(c.t, form, rows)}
		if len(request) == 0 {
			parts = parts[2:]
		}
		return c.upload(path, parts...)
	}
	return c.post(path, with(request, object{"data": data}))
}

func fileOf(tb testing.TB, form string, rows []object) string {
	tb.Helper()
	names := slices.Sorted(maps.Keys(rows[0]))
	var file bytes.Buffer
	if form == "csv" {
		file.WriteString(strings.Join(names, ","))
		for _, row := range rows {
			for j, name := range names {
				if file.WriteByte("\n,"[min(j, 1)]); row[name] != nil {
					fmt.Fprint(&file, row[name])
				}
			}
		}
		return file.String()
	}

	fields := make([]arrow.Field, len(names))
	for j, name := range names {
		if fields[j] = (arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64, Nullable: true}); name == "f" || name == "h" {
			fields[j].Type = arrow.BinaryTypes.String
		}
	}
	schema := arrow.NewSchema(fields, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(encoded(tb, rows)))
	require.NoError(tb, err)
	var writer interface {
		Write(arrow.RecordBatch) error
		Close() error
	} = ipc.NewWriter(&file, ipc.WithSchema(schema))
	if form == "parquet" {
		writer, err = pqarrow.NewFileWriter(schema, &file, nil, pqarrow.DefaultWriterProps())
		require.NoError(tb, err)
	}
	half := batch.NumRows() / 2
	require.NoError(tb, writer.Write(batch.NewSlice(0, half)))
	require.NoError(tb, writer.Write(batch.NewSlice(half, batch.NumRows())))
	require.NoError(tb, writer.Close())
	return file.String()
}

// moments averages the columns that formulas use only linearly, and groups by the others that the model uses.
func (c *combination) moments(rows []object) object {
	names, used := []string{"y", "x", "o"}, regexp.MustCompile(`\w+`).FindAllString(fmt.Sprint(c.formula, " part ", c.noise), -1)
	values, levels := map[string][]float64{}, map[string]object{}
	for _, row := range rows {
		if row["y"] == nil {
			continue
		}
		own := maps.Clone(row)
		maps.DeleteFunc(own, func(name string, _ any) bool { return !slices.Contains(used, name) || slices.Contains(names, name) })
		key := fmt.Sprint(own)
		for _, name := range names {
			values[key], levels[key] = append(values[key], row[name].(float64)), own
		}
	}
	cells := []object{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		n := len(values[key]) / len(names)
		table, mean := mat.NewDense(n, len(names), values[key]), make([]float64, len(names))
		for j := range mean {
			mean[j] = stat.Mean(mat.Col(nil, j, table), nil)
		}
		cell := object{"levels": levels[key], "n": n, "mean": mean, "covariance": nil}
		if n > 1 {
			var covariance mat.SymDense
			stat.CovarianceMatrix(&covariance, table, nil)
			cell["covariance"] = rowsOf(&covariance)
		}
		cells = append(cells, cell)
	}
	return object{"names": names, "cells": cells}
}

func rowsOf(m mat.Matrix) [][]float64 {
	count, _ := m.Dims()
	rows := make([][]float64, count)
	for i := range rows {
		rows[i] = mat.Row(nil, i, m)
	}
	return rows
}

// store defines a model, and adds its rows in batches of any size, order and form. It returns the first refusal, if any.
func (t *trial) store(d dice) *reply {
	c, g := t.client, t.g
	c.t.Helper()
	c.call(http.MethodDelete, theModel, nil)
	if r := c.put(theModel, g.model(nil)); r.status != http.StatusCreated {
		return r
	}
	for rows := shuffled(d, g.rows); len(rows) > 0; {
		size := min(len(rows), oneOf(d, 1, 2, 1+len(g.rows)/3, 1+len(g.rows)/2))
		batch, form := rows[:size], oneOf(d, g.forms()...)
		if slices.ContainsFunc(batch, func(row object) bool { return row["y"] == nil }) { // Moments would not count it.
			form = oneOf(d, tableForms...)
		}
		if r := t.postRows(adding, nil, form, batch); r.status != http.StatusOK {
			return r
		}
		rows = rows[size:]
	}
	return nil
}

// spelledOut restates the model with no formula: as a design matrix or its sums, with weights and known sds
// as a noise matrix, and independent group effects as sets about 0, whose τ's have the given priors.
func (c *combination) spelledOut(tau object, asSums bool) object {
	rows, names, sets := c.complete(), c.names, with()
	if set, ok := c.prior["hierarchical"].(object); ok {
		sets = with(set)
	}
	for _, key := range c.taus {
		names, sets[key] = slices.Concat(names, c.effects(key)), object{"coefficients": c.effects(key), "mu": object{"mean": 0, "sd": 0}}
	}
	x, y := mat.NewDense(len(rows), len(names), nil), mat.NewVecDense(len(rows), nil)
	for i, row := range rows {
		for j, name := range names {
			x.Set(i, j, designValue(name, row))
		}
		if y.SetVec(i, row["y"].(float64)); !strings.HasPrefix(c.formula, "y ~ ") || strings.Contains(c.formula, "offset") {
			y.SetVec(i, y.AtVec(i)-row["o"].(float64))
		}
	}
	request := with(c.model(rows), c.query, object{"prior": with(c.prior, object{"hierarchical": sets, "tau": tau}),
		"data": object{"names": names, "x": rowsOf(x), "y": y.RawVector().Data}})
	delete(request, "formula")
	delete(request, "predict")
	if c.matrix != "" || c.noise["weights"] != nil || c.noise["sd"] == "se" {
		request["noise"] = c.noiseMatrix(rows)
	} else if asSums && c.condition < 100 {
		var xtx, xty mat.Dense
		xtx.Mul(x.T(), x)
		xty.Mul(x.T(), y)
		request["data"] = object{"stats": object{"names": names, "n": len(rows), "xtx": rowsOf(&xtx), "xty": mat.Col(nil, 0, &xty), "yty": mat.Dot(y, y)}}
	}
	return request
}
