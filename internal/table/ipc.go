package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"credence/internal/limit"
)

const (
	arrowFileMagic   = "ARROW1"
	arrowStreamMagic = "\xff\xff\xff\xff" // starts every message
)

func (r *arrowReader) openStream(source io.Reader) ([]string, error) {
	stream, err := ipc.NewReaderFromMessageReader(&messages{source, r.limits}, ipc.WithAllocator(&r.memory))
	if err != nil {
		return nil, err
	}
	return r.readRecords(stream.Schema(), stream.Read), nil
}

func (r *arrowReader) openFile(source *io.SectionReader) ([]string, error) {
	footer, err := readFooter(source, arrowFileMagic)
	if err != nil {
		return nil, err
	}
	for _, offset := range checkArrowFooter(footer, r.limits) {
		if _, _, err := (&messages{io.NewSectionReader(source, offset, source.Size()), r.limits}).metadata(); err != nil {
			return nil, errors.Join(errDamaged, err)
		}
	}
	file, err := ipc.NewFileReader(source, ipc.WithAllocator(&r.memory), ipc.WithBodySizeLimit(source.Size()))
	if err != nil {
		return nil, err
	}
	return r.readRecords(file.Schema(), file.Read), nil
}

// mostMetadataBytes bounds a footer, or the description of a batch.
const mostMetadataBytes = 64 << 20

// readFooter returns the metadata at the end of a file, which their length and the magic follow.
func readFooter(source *io.SectionReader, magic string) ([]byte, error) {
	tail := make([]byte, 4+len(magic))
	end := source.Size() - int64(len(tail))
	if _, err := source.ReadAt(tail, end); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	if string(tail[4:]) != magic || length > min(end, mostMetadataBytes) {
		return nil, errDamaged
	}
	footer := make([]byte, length)
	_, err := source.ReadAt(footer, end-length)
	return footer, err
}

// readRecords takes the batches from records that have every column, and returns the columns' names.
func (r *arrowReader) readRecords(schema *arrow.Schema, read func() (arrow.RecordBatch, error)) []string {
	r.begin = func(_ context.Context, used []usedColumn) (batches, error) {
		return func() ([]arrow.Array, error) {
			record, err := read()
			if err != nil {
				return nil, endOrDamage(err)
			}
			arrays := make([]arrow.Array, len(used))
			for j, u := range used {
				arrays[j] = record.Column(u.index)
			}
			return arrays, nil
		}, nil
	}
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

func endOrDamage(err error) error {
	if err == io.EOF { //nolint:errorlint // One that is wrapped comes from within a batch.
		return errEnd
	}
	return err
}

// messages reads Arrow's messages, and checks what each declares before arrow-go believes it.
type messages struct {
	source io.Reader
	limits *limit.Limits
}

func (*messages) Retain()  {}
func (*messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	metadata, bodyLength, err := m.metadata()
	if err != nil {
		return nil, err
	}
	body, err := m.take(bodyLength)
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

func (m *messages) metadata() (metadata []byte, bodyLength int64, err error) {
	prefix, err := m.take(8)
	if len(prefix) == 0 && errors.Is(err, errDamaged) || string(prefix) == arrowStreamMagic+"\x00\x00\x00\x00" {
		return nil, 0, io.EOF
	} else if err != nil {
		return nil, 0, err
	}
	length := int64(binary.LittleEndian.Uint32(prefix[4:]))
	if string(prefix[:4]) != arrowStreamMagic || length > mostMetadataBytes {
		return nil, 0, errDamaged
	}
	if metadata, err = m.take(length); err != nil {
		return nil, 0, err
	}
	bodyLength = checkArrowMessage(metadata, m.limits)
	return metadata, bodyLength, checkBatch(float64(bodyLength), m.limits)
}

// take reads so many bytes, and allocates only in proportion to those that have come.
func (m *messages) take(count int64) ([]byte, error) {
	const least, growth = 1 << 20, 16
	var b bytes.Buffer
	for int64(b.Len()) < count {
		step := min(count-int64(b.Len()), max(least, growth*int64(b.Len())))
		b.Grow(int(step) + bytes.MinRead)
		if n, err := b.ReadFrom(io.LimitReader(m.source, step)); err != nil {
			return nil, sourceError{err}
		} else if n != step {
			return b.Bytes(), errDamaged
		}
	}
	return b.Bytes(), nil
}
