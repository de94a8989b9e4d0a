package table

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"credence/internal/decimal"
	"credence/internal/fault"
)

// block is a chunk of a text file: whole records, each with its line end.
type block struct {
	reader   *textReader // of which only the names and the used columns may be read before commit
	text     []byte
	row      int // the one being read, as a spreadsheet numbers it
	count    int // of records
	types    []columnType
	splitter splitter

	table   *Table
	columns []*column
	survey  survey
	runs    []int // how many columns of numbers stand side by side in the file, from each used one on
	numbers []float64
}

func (b *block) commit() { b.reader.survey.add(&b.survey) }

func (b *block) fill(t *Table, columns []*column) error {
	b.table, b.columns, b.survey = t, columns, newSurvey(len(columns))
	most := min(b.count, len(b.text)/len(b.reader.names)+1) // Blank rows take no room.
	t.fileRows = make([]int, 0, most)
	for j, c := range columns {
		if c.values = slices.Grow(c.values, most); b.types[j] == numberType && b.reader.used[j].use != AsLabels {
			c.kinds = number // even if the block has only a stray word
		}
	}
	b.findRuns()
	var last []byte
	for rest := b.text; len(rest) > 0; {
		var record []byte
		record, rest, _ = b.splitter.cut(rest)
		if b.row++; b.splitter.isBlank(record) {
			continue
		}
		if !b.addPlain(record) {
			if err := b.addFields(b.splitter.split(record)); err != nil {
				return err
			}
		}
		t.rows, t.fileRows, last = t.rows+1, append(t.fileRows, b.row), record
	}
	if last != nil {
		b.surveyColumns(b.splitter.split(last))
	}
	return nil
}

func (b *block) findRuns() {
	used := b.reader.used
	b.runs, b.numbers = make([]int, len(used)), make([]float64, len(used))
	for j := range slices.Backward(used) {
		if b.types[j] != numberType {
			continue
		}
		if b.runs[j] = 1; j+1 < len(used) && used[j+1].index == used[j].index+1 {
			b.runs[j] += b.runs[j+1]
		}
	}
}

// addPlain is the fast path of addFields. It reads plain decimals where they stand.
// If it finds a fault, or a field that needs decoding, it adds nothing and returns false.
func (b *block) addPlain(record []byte) bool {
	delimiter, mark, used := b.splitter.delimiter, b.survey.sureMark(b.splitter.delimiter), b.reader.used
	at, index, j := 0, 0, 0
	roomy := record[:min(len(record)+decimal.Room, cap(record))] // The line's end stops a run, so the room is only for wider loads.
	for ; at <= len(record); index++ {
		isUsed := j < len(used) && used[j].index == index
		if isUsed && b.runs[j] > 0 {
			count, next, end := decimal.Run(b.numbers[:b.runs[j]], roomy, at, mark, delimiter)
			if end > next && end == len(record) {
				count, next = count+1, end+1
			}
			if b.addNumbers(b.columns[j : j+count]); count > 0 {
				at, index, j = next, index+count-1, j+count
				continue
			}
		}
		field, end := b.splitter.simpleField(record, at)
		if end < 0 {
			break
		}
		if isUsed {
			if b.addCell(j, bytes.TrimSpace(field)) != nil {
				break
			}
			j++
		}
		at = end + 1
	}
	if index == len(b.reader.names) && j == len(used) && at > len(record) {
		return true
	}
	for _, c := range b.columns[:j] {
		c.values, c.words = c.values[:b.table.rows], c.words[:min(len(c.words), b.table.rows)]
	}
	return false
}

func (b *block) addNumbers(columns []*column) {
	for i, value := range b.numbers[:len(columns)] {
		c := columns[i]
		if c.values, c.kinds = append(c.values, value), c.kinds|number; c.words != nil {
			c.words = append(c.words, noWord)
		}
	}
}

// addFields adds a row. It may have more or fewer cells than the header, if the difference is empty.
func (b *block) addFields(fields [][]byte) error {
	names := b.reader.names
	shared := min(len(fields), len(names))
	if slices.ContainsFunc(fields[shared:], func(f []byte) bool { return len(f) > 0 }) ||
		slices.ContainsFunc(names[shared:], func(name string) bool { return name != "" }) {
		return errFile("row %d has %d cells and the header has %d: give each row a cell for every column, put quotes around a cell that holds %q, "+
			"and remove any notes below the table", b.row, len(fields), len(names), b.splitter.delimiter)
	}
	for j, u := range b.reader.used {
		if err := b.addCell(j, fields[u.index]); err != nil {
			return err
		}
	}
	return nil
}

// addCell adds a field to the jth used column.
func (b *block) addCell(j int, field []byte) error {
	u, value := &b.reader.used[j], missingCell
	switch columnType := b.types[j]; {
	case isMissing(field), columnType != textType && isNotANumber(field):
	case columnType == textType:
		value = b.table.words.textCell(field)
	case columnType == flagType && flagCell(field).kind != 0:
		value = flagCell(field)
	case columnType == flagType && u.use&AsNumbers == 0:
		value = b.table.words.textCell(field)
	default:
		value = b.numberCell(u, field)
	}
	if value.kind == text && !utf8.Valid(field) {
		return errFile("column %s has text that is not UTF-8, in row %d: save the file as CSV UTF-8", fault.Quote(u.name), b.row)
	}
	b.columns[j].add(b.table.rows, value)
	return nil
}

// numberCell reads a field among numbers. A word stays one, for the table to refuse where it needs a number.
func (b *block) numberCell(u *usedColumn, field []byte) cell {
	value, mark, ok := readNumber(field)
	switch {
	case ok && mark != 0:
		b.survey.noteMark(mark, spot{column: u.name, row: b.row}, field)
		fallthrough
	case ok:
		return b.table.words.numberCell(value, bytes.TrimPrefix(field, []byte("+")))
	case u.use != AsLabels && flagCell(field).kind != 0:
		return cell{number, flagCell(field).value, noWord}
	}
	return b.table.words.textCell(field)
}

func isMissing(field []byte) bool {
	switch string(field) {
	case "", "NA", "null", "NULL":
		return true
	}
	return false
}

// isNotANumber reports whether a field is missing if it stands among numbers.
func isNotANumber(field []byte) bool {
	switch string(field) {
	case "NaN", "nan", "NAN", "N/A", "n/a", "#N/A", "<NA>", "None", `\N`:
		return true
	}
	return false
}

// flagCell returns the cell for true or false, and one of no kind for anything else.
func flagCell(field []byte) cell {
	switch string(field) {
	case "true", "True", "TRUE":
		return booleanCell(true)
	case "false", "False", "FALSE":
		return booleanCell(false)
	}
	return cell{value: math.NaN()}
}
