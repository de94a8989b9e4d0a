package table

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const parquetMagic = "PAR1"

func (r *arrowReader) openParquet(source *io.SectionReader) ([]string, error) {
	footer, err := readFooter(source, parquetMagic)
	if err != nil {
		return nil, err
	}
	if err := checkParquetFooter(footer, r.limits); err != nil {
		return nil, err
	}
	properties := parquet.NewReaderProperties(&r.memory)
	properties.BufferedStreamEnabled = true // a page at a time, not a row group
	raw, err := file.NewParquetReader(source, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	raw.MetaData().FileMetaData.KeyValueMetadata = nil // An Arrow schema there is unchecked, and changes no value.
	reader, err := pqarrow.NewFileReader(raw, pqarrow.ArrowReadProperties{}, &r.memory)
	if err != nil {
		return nil, err
	}
	fields := reader.Manifest.Fields
	r.begin = func(ctx context.Context, used []usedColumn) (batches, error) {
		leaves := make([]int, len(used))
		for j, u := range used {
			if leaves[j] = fields[u.index].ColIndex; !fields[u.index].IsLeaf() {
				return nil, errColumnType(u.name, fields[u.index].Field.Type)
			}
		}
		reader.Props.BatchSize = int64(chunkRows(len(used)))
		records, err := reader.GetRecordReader(ctx, leaves, nil)
		return parquetBatches(records, raw.NumRows()), err
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Field.Name
	}
	return names, nil
}

// parquetBatches holds the records to the number of rows in the footer, since a damaged page can look like the end.
func parquetBatches(records pqarrow.RecordReader, rows int64) batches {
	return func() ([]arrow.Array, error) {
		if rows == 0 {
			return nil, errEnd
		}
		record, err := records.Read()
		if err != nil {
			return nil, err
		}
		rows -= record.NumRows()
		return record.Columns(), nil
	}
}
