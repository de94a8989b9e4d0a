package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/internal/fault"
)

// oneColumn returns the table with a column v of these values, in each form.
func oneColumn(t *testing.T, values string) map[string]*Table {
	t.Helper()
	var cells []jsontext.Value
	require.NoError(t, json.Unmarshal([]byte(values), &cells))
	rows := make([]string, len(cells))
	for i, value := range cells {
		rows[i] = `{"v": ` + string(value) + `}`
		if value.Kind() == 'n' {
			rows[i] = `{"other": 1}`
		}
	}
	byColumn, err := FromColumns([]byte(`{"v": `+values+`}`), "/data/columns", math.MaxInt64)
	require.NoError(t, err)
	byRow, err := FromRows([]byte("["+strings.Join(rows, ", ")+"]"), "/data/rows", math.MaxInt64)
	require.NoError(t, err)
	return map[string]*Table{"columns": byColumn, "rows": byRow}
}

func requireFault(t *testing.T, err error, kind fault.Kind, pointer, detail string) {
	t.Helper()
	var f *fault.Error
	require.ErrorAs(t, err, &f)
	assert.Equal(t, kind, f.Kind)
	assert.Equal(t, pointer, f.Pointer)
	assert.Contains(t, f.Detail, detail)
}

func TestNumbers(t *testing.T) {
	for values, want := range map[string]struct {
		numbers string
		numeric bool
	}{
		`[1, -2.5, 1e3, 1E-2, 1e-999]`: {"[1 -2.5 1000 0.01 0]", true},
		`[null, 1, "NA", "", null, 2]`: {"[NaN 1 NaN NaN NaN 2]", true},
		`[1, 2, null]`:                 {"[1 2 NaN]", true},
		`[null, "NA"]`:                 {"[NaN NaN]", true},
		`[true, null, false]`:          {"[1 NaN 0]", false},
		`[]`:                           {"[]", true},
	} {
		for form, table := range oneColumn(t, values) {
			numbers, err := table.Numbers("v")
			require.NoError(t, err)
			assert.Equal(t, want.numbers, fmt.Sprint(numbers), "%s as %s", values, form)
			assert.Equal(t, want.numeric, table.IsNumeric("v"), "%s as %s", values, form)
		}
	}
}

func TestNumbersRefusesWords(t *testing.T) {
	stray := oneColumn(t, `[1, null, "NA", "n/a", 5]`)
	assert.True(t, stray["columns"].IsNumeric("v"))
	_, err := stray["columns"].Numbers("v")
	requireFault(t, err, fault.InvalidData, "/data/columns/v/3", "'n/a' among its numbers, in row 4")
	_, err = stray["rows"].Numbers("v")
	requireFault(t, err, fault.InvalidData, "/data/rows/3/v", "in row 4")

	words := oneColumn(t, `["a", "b"]`)["columns"]
	assert.False(t, words.IsNumeric("v"))
	_, err = words.Numbers("v")
	requireFault(t, err, fault.InvalidData, "/data/columns/v/0", "the text 'a'")
}

func TestFactor(t *testing.T) {
	for values, want := range map[string]Factor{
		`["b", "", "NA", "B", null, "b"]`: {[]int32{2, -1, 1, 0, -1, 2}, []string{"B", "NA", "b"}, false},
		`["NA"]`:                          {[]int32{0}, []string{"NA"}, false},
		`["é", "\u00e9", "a\"]"]`:         {[]int32{1, 1, 0}, []string{`a"]`, "é"}, false},
		`[true, false, null, "NA"]`:       {[]int32{1, 0, -1, -1}, []string{"false", "true"}, false},
		`[10, 9, 1.0, 1, "NA", -0, 0]`:    {[]int32{3, 2, 1, 1, -1, 0, 0}, []string{"0", "1", "9", "10"}, true},
		`[10, 9, "x", "9", "NA"]`:         {[]int32{0, 1, 3, 1, 2}, []string{"10", "9", "NA", "x"}, false},
		`[1e21, 1000000000000000000000]`:  {[]int32{0, 0}, []string{"1e+21"}, true},
		`[9007199254740993, 9007199254740992, 9007199254740993.0, -9007199254740993, -9007199254740992]`: {
			[]int32{3, 2, 3, 0, 1}, []string{"-9007199254740993", "-9007199254740992", "9007199254740992", "9007199254740993"}, true,
		},
	} {
		for form, table := range oneColumn(t, values) {
			got, err := table.Factor("v")
			require.NoError(t, err)
			assert.Equal(t, want, got, "%s as %s", values, form)
		}
	}
}

func TestNestedValuesFailOnlyTheirColumn(t *testing.T) {
	table, err := FromRows([]byte(`[{"y": 1, "a/b": 2}, {"a/b": {"tags": ["x", [], {}]}, "y": 3, "z": 0}]`), "/data/rows", math.MaxInt64)
	require.NoError(t, err)
	assert.Equal(t, []string{"y", "a/b", "z"}, table.Names())
	assert.True(t, table.Has("z"))
	assert.False(t, table.Has("tags"))
	y, err := table.Numbers("y")
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 3}, y)
	_, err = table.Factor("a/b")
	requireFault(t, err, fault.InvalidData, "/data/rows/1/a~1b", "an array or object")
}

func TestShapes(t *testing.T) {
	read := map[string]func(jsontext.Value) error{
		"columns": func(v jsontext.Value) error { _, err := FromColumns(v, "/p", math.MaxInt64); return err },
		"rows":    func(v jsontext.Value) error { _, err := FromRows(v, "/p", math.MaxInt64); return err },
		"vector":  func(v jsontext.Value) error { _, err := ReadVector(v, "/p", NullIsError); return err },
		"matrix":  func(v jsontext.Value) error { _, err := ReadMatrix(v, "/p", NullIsMissing); return err },
	}
	for _, tc := range []struct {
		reader, json    string
		kind            fault.Kind
		pointer, detail string
	}{
		{"columns", `{"a": [1], "b": [1, 2], "c": [1, 2]}`, fault.InvalidData, "/p/a", "'a' has length 1 but"},
		{"columns", `{"a": [1, 2], "b": []}`, fault.InvalidData, "/p/b", "'b' has length 0 but 'a' has length 2"},
		{"columns", `{"a": 1}`, fault.InvalidRequest, "/p/a", "must be an array"},
		{"columns", `{"a": [1, -1e999]}`, fault.InvalidRequest, "/p/a/1", "range"},
		{"columns", `{"a": [` + strings.Repeat("[", 62) + strings.Repeat("]", 62) + `]}`, fault.TooLarge, "/p/a/0", "64"},
		{"rows", `[{}, [1]]`, fault.InvalidRequest, "/p/1", "not an array"},
		{"rows", `[{"a": 1, "b": [1e999]}]`, fault.InvalidRequest, "/p/0/b", "range"},
		{"vector", `[1, null]`, fault.InvalidRequest, "/p/1", "must be a number, not null"},
		{"matrix", `[[1, null], [2, "3"]]`, fault.InvalidRequest, "/p/1/1", "not a string"},
		{"matrix", `[[1e309]]`, fault.InvalidRequest, "/p/0/0", "range"},
		{"matrix", `[1]`, fault.InvalidRequest, "/p/0", "an array of numbers"},
	} {
		requireFault(t, read[tc.reader]([]byte(tc.json)), tc.kind, tc.pointer, tc.detail)
	}
}

func TestRowsWithDistinctKeysTakeLinearMemory(t *testing.T) {
	const rows = 20_000 // As full columns they would take 160 kB each.
	text := []byte("[{}")
	for i := range rows {
		text = fmt.Appendf(text, `,{"k%d":1}`, i)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := FromRows(append(text, ']'), "/p", math.MaxInt64)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Less(t, (after.TotalAlloc-before.TotalAlloc)/rows, uint64(1000))
}

func TestCompareLevels(t *testing.T) {
	assert.Negative(t, CompareLevels("10", "9", false))
	assert.Positive(t, CompareLevels("10", "9", true))
	assert.Negative(t, CompareLevels("999999999999999999999", "1e+21", true))
}

// FuzzReaders holds the readers to a general decoder, on any valid JSON.
func FuzzReaders(f *testing.F) {
	f.Add([]byte(`{"a": [1, "x\\", null], "b" : [ true , 12345678901234567890, {"c": [[]]} ]}`))
	f.Add([]byte(`[{"a": 1.5e3}, {}, {"b": "NA", "a": 2}]`))
	f.Add([]byte(`[[1, null], [], [-0.25]]`))
	f.Add([]byte(`{"a": [1, 2e-5, 3, 4.5, "NA", 6, 7, null, 8, 9], "b": ["]", 2, 3, true, 5, 6 , 7, 12345678901234567890, 9, 10]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if !jsontext.Value(text).IsValid() {
			return
		}
		if matrix, err := ReadMatrix(text, "/p", NullIsError); err == nil {
			var want [][]float64
			require.NoError(t, json.Unmarshal(text, &want))
			require.Equal(t, want, matrix)
		}
		if table, err := FromColumns(text, "/p", math.MaxInt64); err == nil {
			var want map[string][]any
			require.NoError(t, json.Unmarshal(text, &want))
			requireCells(t, table, func(name string, row int) any { return want[name][row] })
		}
		if table, err := FromRows(text, "/p", math.MaxInt64); err == nil {
			var want []map[string]any
			require.NoError(t, json.Unmarshal(text, &want))
			require.Len(t, want, table.Len())
			requireCells(t, table, func(name string, row int) any { return want[row][name] })
		}
	})
}

func requireCells(t *testing.T, table *Table, cell func(name string, row int) any) {
	t.Helper()
	for _, name := range table.Names() {
		numbers, numbersErr := table.Numbers(name)
		factor, factorErr := table.Factor(name)
		for row := range table.Len() {
			switch want := cell(name, row).(type) {
			case float64:
				require.True(t, numbersErr != nil || numbers[row] == want)
			case string:
				require.True(t, factorErr != nil || want == "" || want == "NA" || factor.Levels[factor.Codes[row]] == want)
			case nil:
				require.True(t, factorErr != nil || factor.Codes[row] == -1)
			}
		}
	}
}

func BenchmarkFromColumns(b *testing.B) {
	for name, decimals := range map[string]int{"6 decimals": 6, "17 digits": -1} {
		source, text := rand.New(rand.NewPCG(1, 2)), []byte(`{"x":[0`)
		for range 100_000 {
			text = strconv.AppendFloat(append(text, ','), source.NormFloat64(), 'f', decimals, 64)
		}
		text = append(text, "]}"...)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := FromColumns(text, "/p", math.MaxInt64)
				require.NoError(b, err)
			}
		})
	}
}
