package table

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"credence/internal/fault"
	"credence/internal/limit"
)

// chunkValues is about how many values make a chunk of a binary file.
const chunkValues = 1 << 17

// arrowReader cuts the record batches of an Arrow or a Parquet file into chunks.
type arrowReader struct {
	// begin is told which columns are used, and returns what reads them, a batch at each call, until io.EOF.
	begin  func(ctx context.Context, used []usedColumn) (batches, error)
	read   batches
	used   []usedColumn
	batch  []arrow.Array
	at     int // in the batch
	rows   int // before that place, in the file
	memory budget
	limits *limit.Limits
}

type batches func() ([]arrow.Array, error)

func openArrow(limits *limit.Limits, open func(*arrowReader) ([]string, error)) (_ format, names []string, err error) {
	defer blameFile(&err)
	r := &arrowReader{limits: limits, memory: budget{Allocator: memory.NewGoAllocator(), limits: limits}}
	names, err = open(r)
	for i, name := range names {
		if strings.HasPrefix(name, "__index_level_") { // pandas's row names
			names[i] = ""
		}
		names[i] = strings.ToValidUTF8(names[i], "\uFFFD")
	}
	return r, names, err
}

// sourceError is a failure to get a file's bytes, which says nothing of the file.
type sourceError struct{ error }

// blameFile is deferred around arrow-go, which meets damage with an error or a panic.
func blameFile(err *error) {
	if cause := recover(); cause != nil {
		if *err, _ = cause.(error); *err == nil {
			*err = errDamaged
		}
	}
	if source, ok := errors.AsType[sourceError](*err); ok {
		*err = source.error
	} else if _, ok := errors.AsType[*fault.Error](*err); !ok && *err != nil && *err != errEnd { //nolint:errorlint // Only ours is the end.
		*err = errDamaged
	}
}

var (
	errDamaged = errFile("the Parquet or Arrow file is damaged, cut short or encrypted: write and send it again")
	errEnd     = errors.Join(io.EOF) // tells the end of the batches from an early end of the bytes
)

// budget refuses to allocate more for one batch than a request may hold.
type budget struct {
	memory.Allocator
	spent   float64
	refusal error // kept here, since arrow-go turns some panics into text
	limits  *limit.Limits
}

func (b *budget) spend(bytes int) {
	b.spent += float64(bytes)
	if b.refusal = checkBatch(b.spent, b.limits); b.refusal != nil {
		panic(b.refusal)
	}
}

func checkBatch(bytes float64, limits *limit.Limits) error {
	return limits.Hold(float64(int64(bytes/8)), "values or more in one batch of its file", filePointer)
}

func (b *budget) Allocate(size int) []byte {
	b.spend(size)
	return b.Allocator.Allocate(size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	b.spend(size - len(old))
	return b.Allocator.Reallocate(size, old)
}

func (r *arrowReader) start(ctx context.Context, used []usedColumn) (err error) {
	defer blameFile(&err)
	r.used = used
	r.read, err = r.begin(ctx, used)
	return err
}

func (r *arrowReader) next(*bytes.Buffer) (_ chunk, err error) {
	defer blameFile(&err)
	if r.batch == nil || r.at == r.batch[0].Len() {
		r.memory.spent, r.at = 0, 0
		if r.batch, err = r.read(); r.memory.refusal != nil {
			return nil, r.memory.refusal
		} else if err != nil {
			return nil, err
		}
		for _, a := range r.batch {
			if a.Retain(); a.Len() != r.batch[0].Len() || array.Validate(a) != nil { // The collector frees it.
				return nil, errDamaged
			}
		}
		decoded := 8 * (float64(r.rows) + float64(r.batch[0].Len())) * float64(len(r.used))
		if err := limit.Check(decoded, r.limits.DecodedBytes, "max-decoded-bytes", "bytes or more once it is decoded", filePointer); err != nil {
			return nil, err
		}
	}
	count := min(r.batch[0].Len()-r.at, chunkRows(len(r.used)))
	s := &slice{r.used, r.batch, r.at, count, r.rows}
	r.at, r.rows = r.at+count, r.rows+count
	return s, nil
}

func chunkRows(columns int) int { return max(chunkValues/columns, 256) }

func (*arrowReader) finish() error { return nil }

// slice is a chunk of a record batch.
type slice struct {
	used        []usedColumn
	arrays      []arrow.Array
	from, count int
	rowsBefore  int
}

func (*slice) commit() {}

func (s *slice) fill(t *Table, columns []*column) (err error) {
	defer blameFile(&err)
	t.rows, t.fileRows = s.count, make([]int, s.count)
	for row := range t.fileRows {
		t.fileRows[row] = s.rowsBefore + row + 1
	}
	for j, c := range columns {
		if a, ok := s.arrays[j].(*array.Float64); ok && a.NullN() == 0 {
			c.values = append(c.values, a.Float64Values()[s.from:][:s.count]...)
			if slices.ContainsFunc(c.values, func(v float64) bool { return !math.IsNaN(v) }) {
				c.kinds = number
			}
			continue
		}
		read := cellsOf(s.arrays[j], &t.words)
		if read == nil {
			return errColumnType(s.used[j].name, s.arrays[j].DataType())
		}
		for row := range s.count {
			c.add(row, read(s.from+row))
		}
	}
	return nil
}

func errColumnType(name string, t arrow.DataType) error {
	return errFile("column %s has the type %s: cast it to numbers, text, booleans or dates", fault.Quote(name), t.Name())
}
