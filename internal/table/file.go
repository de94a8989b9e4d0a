package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/parallel"
)

// filePointer is where a file stands in a request.
const filePointer = "/data"

func errFile(format string, args ...any) error {
	return fault.New(fault.InvalidData, filePointer, format, args...)
}

// Use is the set of ways in which a model reads a column. A text file has no types, so they guide its reading.
type Use uint8

// The ways to read a column.
const (
	AsFound Use = 1 << iota // numbers or labels, whichever it holds
	AsLabels
	AsNumbers
	AsText // labels as they are spelt, even those that look like numbers
)

// File is a table in CSV, TSV, Parquet or Arrow IPC, to be read once.
type File struct {
	names  []string
	format format
	spool  *Spool // if one had to be made
	limits *limit.Limits
}

// format reads one kind of file, as a series of chunks whose bounds depend on the file alone.
type format interface {
	start(ctx context.Context, used []usedColumn) error
	// next returns the next chunk, which may keep its bytes in scratch, or io.EOF.
	next(scratch *bytes.Buffer) (chunk, error)
	// finish makes the checks that need the whole file.
	finish() error
}

// chunk is some rows that are yet to be decoded.
type chunk interface {
	// fill decodes the rows into the used columns of an empty table. Chunks do so at the same time.
	fill(t *Table, columns []*column) error
	// commit is called on the filled chunks one at a time, in order.
	commit()
}

type usedColumn struct {
	name  string
	index int // in the file
	use   Use
}

// Open reads a file's header, and tells its format from its first bytes. The
// names that are expected among the columns tell a header from a title above it.
func Open(r io.Reader, expected []string, limits *limit.Limits) (*File, error) {
	f := &File{limits: limits}
	err := f.open(r, expected, false)
	if err == nil {
		err = checkColumns(len(f.names), limits)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func checkColumns(count int, limits *limit.Limits) error {
	return limit.Check(float64(count), limits.Columns, "max-columns", "columns in its file", filePointer)
}

func (f *File) open(r io.Reader, expected []string, unzipped bool) error {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(len(arrowFileMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch {
	case starts("\x1f\x8b") && !unzipped:
		return f.open(limit.Gunzip(buffered, f.limits, errFile("the gzip file is damaged or cut short: compress and send it again")), expected, true)
	case starts("PK\x03\x04"), starts("\xd0\xcf\x11\xe0"):
		return errFile("the file is a workbook (.xlsx, .xls, .ods) or a zip archive: save the sheet as CSV UTF-8, and send that")
	case starts(arrowStreamMagic):
		f.format, f.names, err = openArrow(f.limits, func(a *arrowReader) ([]string, error) { return a.openStream(buffered) })
	case starts(arrowFileMagic), starts(parquetMagic + "\x15"): // A page's or a footer's first field follows, and never does in text.
		open := (*arrowReader).openFile
		if starts(parquetMagic) {
			open = (*arrowReader).openParquet
		}
		whole, ok := r.(*Spool)
		if !ok {
			if f.spool, err = NewSpool(buffered); err != nil {
				return err
			}
			whole = f.spool
		}
		f.format, f.names, err = openArrow(f.limits, func(a *arrowReader) ([]string, error) { return open(a, whole.SectionReader) })
	default:
		f.format, f.names, err = openText(buffered, expected, f.limits)
	}
	return err
}

// Close frees what Open has stored.
func (f *File) Close() {
	if f.spool != nil {
		f.spool.Close()
	}
}

// Names returns the names of all the columns. A column of row names has the empty one.
func (f *File) Names() []string { return f.names }

// used finds the columns that have a use, in the file's order.
func (f *File) used(uses map[string]Use) ([]usedColumn, error) {
	var used []usedColumn
	places := map[string]int{}
	for i, name := range f.names {
		if uses[name] == 0 || name == "" {
			continue
		}
		if first, found := places[name]; found {
			return nil, errFile("columns %d and %d are both named %s: rename or remove one", first+1, i+1, fault.Quote(name))
		}
		places[name], used = i, append(used, usedColumn{name, i, uses[name]})
	}
	return used, nil
}

// mostReaders bounds the chunks in memory. They are cut one at a time, so more readers would mostly wait.
const mostReaders = 12

// spareReaders keep the cores busy while one reader waits for the network, and another for its turn.
const spareReaders = 2

func readers() int { return min(runtime.GOMAXPROCS(0)+spareReaders, mostReaders) }

// ReadingBytes estimates the space in which so much of a file is decoded, which stops growing once each reader has a chunk.
func ReadingBytes(fileBytes int) float64 {
	const perByte = 8
	return perByte * float64(min(fileBytes, readers()*blockBytes))
}

// Read decodes the used columns in chunks, in parallel. It gives each chunk to
// work, and then calls the functions that work returns one at a time, in the
// file's order. A chunk's table lasts until then. The error is that of the earliest chunk.
func (f *File) Read(ctx context.Context, uses map[string]Use, work func(*Table) (inOrder func() error, err error)) error {
	used, err := f.used(uses)
	if err != nil {
		return err
	}
	if err := f.format.start(ctx, used); err != nil {
		return err
	}
	rows, failed := 0, false
	err = parallel.Pipe(ctx, readers(), func() func() parallel.Task {
		var scratch bytes.Buffer
		var t *Table
		var columns []*column
		decode := func(c chunk) (func() error, error) {
			t, columns = f.emptyTable(used, columns)
			var inOrder func() error
			err := c.fill(t, columns)
			if err == nil && t.rows > 0 {
				inOrder, err = work(t)
			}
			return func() error {
				if c.commit(); t.rows == 0 {
					return nil
				}
				rows += t.rows
				return inOrder()
			}, err
		}
		return func() parallel.Task {
			if failed {
				return nil
			}
			c, err := f.format.next(&scratch)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if failed = err != nil; failed {
				return func(context.Context) (func() error, error) { return nil, err }
			}
			return func(context.Context) (func() error, error) { return decode(c) }
		}
	})
	if err != nil {
		return err
	}
	if rows == 0 {
		return errFile("the file has a header and no rows: put the data below it")
	}
	return f.format.finish()
}

// emptyTable returns a table with no rows, and its used columns, which take over the room of earlier ones.
func (f *File) emptyTable(used []usedColumn, earlier []*column) (*Table, []*column) {
	t, columns := newTable(filePointer), make([]*column, len(used))
	t.names, t.fromFile = f.names, true
	for j, u := range used {
		columns[j] = &column{}
		if earlier != nil {
			columns[j].values = earlier[j].values[:0]
		}
		t.columns[u.name] = columns[j]
	}
	return t, columns
}

// ReadAll returns the used columns whole.
func (f *File) ReadAll(ctx context.Context, uses map[string]Use) (*Table, error) {
	used, err := f.used(uses)
	if err != nil {
		return nil, err
	}
	whole, _ := f.emptyTable(used, nil)
	return whole, f.Read(ctx, uses, func(t *Table) (func() error, error) {
		return func() error {
			held := float64(whole.rows+t.rows) * float64(len(whole.columns))
			if err := f.limits.Hold(held, "values or more in the rows that it must keep", filePointer); err != nil {
				return err
			}
			whole.extend(t)
			// Beside the values are the rows' numbers, the words, and the copies that growing makes.
			return f.limits.Account.Reserve(8*(held+2*float64(whole.rows))+float64(whole.words.bytes), "growing rows", filePointer)
		}, nil
	})
}

// extend appends a chunk of the same file.
func (t *Table) extend(more *Table) {
	words := make([]word, int(fixedWords)+len(more.words.entries))
	for w := range words {
		if words[w] = word(w); word(w) >= fixedWords {
			e := more.words.entry(word(w))
			words[w] = t.words.intern([]byte(e.spelling), e.kind)
		}
	}
	for name, c := range t.columns {
		from := more.columns[name]
		if len(c.values)+len(from.values) > cap(c.values) {
			c.values = slices.Grow(c.values, len(c.values)+len(from.values)) // Doubling copies far less than append's growth.
		}
		if c.isPlain() && from.isPlain() {
			c.values, c.kinds = append(c.values, from.values...), c.kinds|from.kinds
			continue
		}
		for i, value := range from.values {
			c.add(t.rows+i, cell{from.kinds, value, words[from.word(i)]})
		}
	}
	t.rows, t.fileRows = t.rows+more.rows, append(t.fileRows, more.fileRows...)
}
