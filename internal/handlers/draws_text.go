package handlers

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/decimal"
	"credence/internal/list"
	"credence/internal/model"
	"credence/internal/report"
)

func ndjsonLayout(columns []string) (layout, error) {
	line := lineTemplate{beforeChain: `{"` + model.ChainColumn + `":`, beforeIteration: `,"` + model.IterationColumn + `":`, end: "}\n"}
	for _, name := range columns {
		key, err := jsontext.AppendQuote([]byte(","), name)
		if err != nil {
			return layout{}, err
		}
		line.beforeValue = append(line.beforeValue, string(key)+":")
	}
	return layout{newEncoder: line.newEncoder, failure: problem.line}, nil
}

func csvLayout(columns []string) (layout, error) {
	var header bytes.Buffer
	names := append([]string{model.ChainColumn, model.IterationColumn}, list.Map(columns, defuse)...)
	if err := csv.NewWriter(&header).WriteAll([][]string{names}); err != nil {
		return layout{}, err
	}
	line := lineTemplate{beforeIteration: ",", beforeValue: slices.Repeat([]string{","}, len(columns)), end: "\n"}
	return layout{header: header.Bytes(), newEncoder: line.newEncoder}, nil
}

// defuse keeps a spreadsheet from running a name as a formula.
func defuse(name string) string {
	if strings.IndexAny(name, "=+-@\t\r") == 0 {
		return "'" + name
	}
	return name
}

// lineTemplate is the text around the numbers of one draw.
type lineTemplate struct {
	beforeChain, beforeIteration string
	beforeValue                  []string
	end                          string
}

func (t *lineTemplate) newEncoder() blockEncoder {
	var buffer []byte
	numbers := make([]decimal.Number, len(t.beforeValue))
	return func(block report.Block) ([]byte, error) {
		start := t.beforeChain + strconv.Itoa(block.Chain) + t.beforeIteration
		text := buffer[:0]
		for row := range block.Rows {
			text = strconv.AppendInt(append(text, start...), int64(block.First+row), 10)
			for j, column := range block.Columns {
				numbers[j] = decimal.Of(column[row])
			}
			for j, before := range t.beforeValue {
				text = numbers[j].Append(append(text, before...))
			}
			text = append(text, t.end...)
		}
		buffer = text
		return text, nil
	}
}
