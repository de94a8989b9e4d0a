package handlers

import (
	"bytes"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"credence/internal/model"
	"credence/internal/report"
)

func arrowLayout(columns []string) (layout, error) {
	fields := []arrow.Field{
		{Name: model.ChainColumn, Type: arrow.PrimitiveTypes.Int32},
		{Name: model.IterationColumn, Type: arrow.PrimitiveTypes.Int32},
	}
	for _, name := range columns {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
	}
	schema := arrow.NewSchema(fields, nil)

	// A stream with no batches is its schema, then the mark of its end.
	const endMarkSize = 8
	var empty bytes.Buffer
	if err := ipc.NewWriter(&empty, ipc.WithSchema(schema)).Close(); err != nil {
		return layout{}, err
	}
	return layout{
		header:     empty.Next(empty.Len() - endMarkSize),
		newEncoder: func() blockEncoder { return (&arrowEncoder{schema: schema}).encode },
		footer:     empty.Bytes(),
	}, nil
}

// arrowEncoder writes each block as a record batch. A batch's message is its
// metadata, then each column padded to 8 bytes. The metadata depend only on the
// number of rows, so while that stays the same, only the columns are written over.
type arrowEncoder struct {
	schema             *arrow.Schema
	message            bytes.Buffer
	chains, iterations []int32
	buffers            [][]byte // the bytes of a block's columns
}

func (e *arrowEncoder) encode(block report.Block) ([]byte, error) {
	if block.First+block.Rows-1 > math.MaxInt32 {
		return nil, errors.New("a chain is too long for Arrow's int32 iterations")
	}
	sameShape := block.Rows == len(e.chains) && e.message.Len() > 0
	if !sameShape {
		e.chains, e.iterations = make([]int32, block.Rows), make([]int32, block.Rows)
	}
	for row := range e.chains {
		e.chains[row], e.iterations[row] = int32(block.Chain), int32(block.First+row)
	}
	e.buffers = append(e.buffers[:0], arrow.GetBytes(e.chains), arrow.GetBytes(e.iterations))
	for _, column := range block.Columns {
		e.buffers = append(e.buffers, arrow.GetBytes(column[:block.Rows]))
	}

	if !sameShape {
		err := e.writeMessage(block.Rows)
		return e.message.Bytes(), err
	}
	size := 0
	for _, buffer := range e.buffers {
		size += padded(len(buffer))
	}
	body := e.message.Bytes()[e.message.Len()-size:]
	for _, buffer := range e.buffers {
		body = body[padded(copy(body, buffer)):]
	}
	return e.message.Bytes(), nil
}

func padded(size int) int { return (size + 7) &^ 7 }

func (e *arrowEncoder) writeMessage(rows int) error {
	columns := make([]arrow.Array, len(e.buffers))
	for j, buffer := range e.buffers {
		validityAndValues := []*memory.Buffer{nil, memory.NewBufferBytes(buffer)}
		columns[j] = array.MakeFromData(array.NewData(e.schema.Field(j).Type, rows, validityAndValues, nil, 0, 0))
	}
	payload, err := ipc.GetRecordBatchPayload(array.NewRecordBatch(e.schema, columns, int64(rows)))
	if err != nil {
		return err
	}
	defer payload.Release()
	e.message.Reset()
	e.message.Grow(len(columns)*(8*rows+64) + 256) // enough for the metadata too
	_, err = payload.WritePayload(&e.message)
	return err
}
