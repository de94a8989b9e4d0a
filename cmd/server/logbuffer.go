package main

import (
	"bufio"
	"io"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// logDelay is the longest that a routine line waits to be written.
const logDelay = 100 * time.Millisecond

// logBuffer gathers routine lines, so that a request does not cost a system
// call for its log. Any line above info goes out at once, with those before it.
type logBuffer struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func newLogBuffer(out io.Writer) *logBuffer {
	return &logBuffer{out: bufio.NewWriterSize(out, 64<<10)}
}

func (b *logBuffer) Write(line []byte) (int, error) { return b.WriteLevel(zerolog.NoLevel, line) }

func (b *logBuffer) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.out.Buffered() == 0 {
		time.AfterFunc(logDelay, b.flush)
	}
	n, err := b.out.Write(line)
	if err == nil && level > zerolog.InfoLevel {
		err = b.out.Flush()
	}
	return n, err
}

func (b *logBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.out.Flush() // The writer keeps its error for the next line, and zerolog reports it.
}
