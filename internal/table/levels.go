package table

import (
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"credence/internal/fault"
)

// ReadLevels reads an object with a list of levels for each column, spelt as they would be in data.
func ReadLevels(value jsontext.Value, pointer string) (map[string][]string, error) {
	var lists map[string]jsontext.Value
	if err := json.Unmarshal(value, &lists); err != nil {
		return nil, fault.New(fault.InvalidRequest, pointer, "levels must be an object: give a list for each column")
	}
	levels := make(map[string][]string, len(lists))
	for name, list := range lists {
		alone, _ := json.Marshal(map[string]jsontext.Value{name: list}) // Both were just read.
		t, err := FromColumns(alone, pointer, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		f, err := t.Factor(name)
		if err != nil {
			return nil, err
		}
		if len(f.Codes) == 0 {
			return nil, fault.New(fault.InvalidRequest, t.Pointer(name, -1), "no level of %s is declared: give one or more, or leave the column out", fault.Quote(name))
		}
		for row, code := range f.Codes {
			if code < 0 {
				return nil, fault.New(fault.InvalidRequest, t.Pointer(name, row), "a level cannot be null or empty: remove it")
			}
			levels[name] = append(levels[name], f.Levels[code])
		}
	}
	return levels, nil
}
