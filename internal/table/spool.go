package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// mostInMemory is the size of the largest spool that is not put on disk.
const mostInMemory = 4 << 20

// Spool is a stream that has been stored, to be read later or out of order.
type Spool struct {
	*io.SectionReader
	file *os.File // nil in memory
}

// NewSpool stores all of r. Its file has no name, so that not even a crash leaves it behind.
func NewSpool(r io.Reader) (*Spool, error) {
	var head bytes.Buffer
	if size, err := io.CopyN(&head, r, mostInMemory); errors.Is(err, io.EOF) {
		return &Spool{SectionReader: io.NewSectionReader(bytes.NewReader(head.Bytes()), 0, size)}, nil
	} else if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "credence-upload-")
	if err != nil {
		return nil, fmt.Errorf("storing an upload: %w", err)
	}
	s, size := &Spool{file: file}, int64(0)
	if err = os.Remove(file.Name()); err == nil {
		size, err = fill(file, io.MultiReader(&head, r))
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("storing an upload: %w", err)
	}
	s.SectionReader = io.NewSectionReader(file, 0, size)
	return s, nil
}

// fill is io.Copy in large writes, however little each read gives.
func fill(file *os.File, r io.Reader) (size int64, err error) {
	var block bytes.Buffer
	for {
		n, err := block.ReadFrom(io.LimitReader(r, blockBytes))
		if err == nil {
			_, err = block.WriteTo(file)
		}
		if size += n; err != nil || n == 0 {
			return size, err
		}
	}
}

// Close frees the spool's disk.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted.
	}
}
