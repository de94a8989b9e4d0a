package limit

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// FitContainer sets Go's memory limit a tenth under the container's, unless GOMEMLIMIT has set it.
func FitContainer() {
	if bytes := containerMemory(os.DirFS("/")); bytes < unlimited && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes - bytes/10)
	}
}

// unlimited is less than what version 1 of cgroups writes for no limit. Version 2 writes a word.
const unlimited = 1 << 60

// containerMemory returns the least limit on the process's cgroup and those above it.
// A container may see its own group at the top of the mount, whatever the group's path.
func containerMemory(root fs.FS) int64 {
	least := int64(unlimited)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // A file that is absent sets no limit.
	for line := range strings.Lines(string(groups)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for folder := path.Join(mount, path.Join("/", group)); folder != path.Dir(mount); folder = path.Dir(folder) {
			text, _ := fs.ReadFile(root, path.Join(folder, file))
			if bytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				least = min(least, bytes)
			}
		}
	}
	return least
}

// defaultMemoryBudget leaves half of Go's limit for garbage, and for what the estimates miss.
func defaultMemoryBudget() int64 {
	if most := debug.SetMemoryLimit(-1); most < math.MaxInt64 {
		return most / 2
	}
	return 4 << 30
}
