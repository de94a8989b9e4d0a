package limit

import (
	"math"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// FitContainer sets Go's memory limit a tenth under the container's, unless GOMEMLIMIT has set it.
func FitContainer() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const none = 1 << 60 // Version 1 of cgroups writes a huge number for no limit, and version 2 a word.
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path) //nolint:gosec // The paths are fixed, and one that is absent sets no limit.
		if bytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && bytes < none {
			debug.SetMemoryLimit(bytes - bytes/10)
			return
		}
	}
}

// defaultMemoryBudget leaves half of Go's limit for garbage, and for what the estimates miss.
func defaultMemoryBudget() int64 {
	if most := debug.SetMemoryLimit(-1); most < math.MaxInt64 {
		return most / 2
	}
	return 4 << 30
}
