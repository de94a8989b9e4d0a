package table

import (
	"bytes"
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/thrift/lib/go/thrift"
	flatbuffers "github.com/google/flatbuffers/go"

	"credence/internal/limit"
)

// arrow-go allocates and recurses as far as a file's metadata say, and running out of
// memory or stack cannot be recovered from. So the counts that it trusts are checked here first.

// flatTable is a table in a flatbuffer. Its methods panic on damage, as arrow-go's do.
type flatTable struct{ flatbuffers.Table }

func flatRoot(b []byte) flatTable { return flatTable{flatbuffers.Table{Bytes: b}}.follow(0) }

func (t flatTable) follow(at flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

// field returns a field's offset in the table, or 0 if it is absent.
func (t flatTable) field(slot flatbuffers.VOffsetT) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(4 + 2*slot))
}

func (t flatTable) child(slot flatbuffers.VOffsetT) flatTable { return t.follow(t.Pos + t.field(slot)) }

// vector returns where each of a vector's items is, and takes their number from an allowance.
func (t flatTable) vector(slot flatbuffers.VOffsetT, itemBytes int, allowance *int) []flatbuffers.UOffsetT {
	offset := t.field(slot)
	if offset == 0 {
		return nil
	}
	if *allowance -= t.VectorLen(offset); *allowance < 0 {
		panic(errDamaged)
	}
	items := make([]flatbuffers.UOffsetT, t.VectorLen(offset))
	for i := range items {
		items[i] = t.Vector(offset) + flatbuffers.UOffsetT(i*itemBytes)
	}
	return items
}

// The slots of Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageType, messageHeader, messageBodyLength, messageMetadata  = 1, 2, 3, 4
	footerSchema, footerDictionaries, footerBatches, footerMetadata = 1, 2, 3, 4
	schemaFields, schemaMetadata                                    = 1, 2
	fieldChildren, fieldMetadata                                    = 5, 6
	dictionaryBatch                                                 = 1
	batchVariadicCounts                                             = 4
)

// checkArrowMessage returns the length of the message's body.
func checkArrowMessage(b []byte, limits *limit.Limits) int64 {
	message, allowance := flatRoot(b), len(b)/4 // Every item takes four bytes or more.
	message.vector(messageMetadata, 4, &allowance)
	switch header := message.child(messageHeader); ipc.MessageType(message.GetByteSlot(4+2*messageType, 0)) {
	case ipc.MessageSchema:
		checkArrowSchema(header, &allowance, limits)
	case ipc.MessageDictionaryBatch:
		checkArrowBatch(header.child(dictionaryBatch), &allowance)
	default:
		checkArrowBatch(header, &allowance)
	}
	return message.GetInt64Slot(4+2*messageBodyLength, 0)
}

func checkArrowBatch(batch flatTable, allowance *int) {
	for _, at := range batch.vector(batchVariadicCounts, 8, allowance) {
		if batch.GetUint64(at) > uint64(len(batch.Bytes)) {
			panic(errDamaged)
		}
	}
}

// checkArrowFooter returns where the file's messages are.
func checkArrowFooter(b []byte, limits *limit.Limits) (offsets []int64) {
	const blockBytes = 24
	footer, allowance := flatRoot(b), len(b)/4
	footer.vector(footerMetadata, 4, &allowance)
	checkArrowSchema(footer.child(footerSchema), &allowance, limits)
	for _, at := range append(footer.vector(footerDictionaries, blockBytes, &allowance), footer.vector(footerBatches, blockBytes, &allowance)...) {
		offsets = append(offsets, footer.GetInt64(at))
	}
	return offsets
}

func checkArrowSchema(schema flatTable, allowance *int, limits *limit.Limits) {
	var check func(fields []flatbuffers.UOffsetT, depth int)
	check = func(fields []flatbuffers.UOffsetT, depth int) {
		if err := checkColumns(len(fields), limits); err != nil {
			panic(err)
		}
		if depth > limit.MaxNesting {
			panic(errDamaged)
		}
		for _, at := range fields {
			field := schema.follow(at)
			field.vector(fieldMetadata, 4, allowance)
			check(field.vector(fieldChildren, 4, allowance), depth+1)
		}
	}
	schema.vector(schemaMetadata, 4, allowance)
	check(schema.vector(schemaFields, 4, allowance), 0)
}

// checkParquetFooter checks the size of the schema, and how many children its elements claim.
func checkParquetFooter(b []byte, limits *limit.Limits) error {
	const fileSchema, elementChildren = 2, 5 // fields in parquet.thrift
	ctx, p := context.Background(), thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(b)}, nil)
	return eachThriftField(ctx, p, fileSchema, func() error {
		_, elements, err := p.ReadListBegin(ctx)
		err = cmp.Or(err, checkColumns(elements-1, limits)) // One is the root.
		for i := 0; i < elements && err == nil; i++ {
			err = eachThriftField(ctx, p, elementChildren, func() error {
				children, err := p.ReadI32(ctx)
				if int(children) > elements {
					return errDamaged
				}
				return err
			})
		}
		return err
	})
}

// eachThriftField reads a struct, and leaves the fields that have an id to read.
func eachThriftField(ctx context.Context, p thrift.TProtocol, id int16, read func() error) error {
	_, err := p.ReadStructBegin(ctx)
	for err == nil {
		var fieldType thrift.TType
		var fieldID int16
		switch _, fieldType, fieldID, err = p.ReadFieldBegin(ctx); {
		case err != nil:
		case fieldType == thrift.STOP:
			return p.ReadStructEnd(ctx)
		case fieldID == id:
			err = read()
		default:
			err = p.Skip(ctx, fieldType)
		}
	}
	return err
}
