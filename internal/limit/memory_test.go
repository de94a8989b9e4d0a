package limit

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestContainerMemory(t *testing.T) {
	const v1, v2 = "sys/fs/cgroup/memory/", "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   int64
	}{
		"no cgroups":          {"", nil, unlimited},
		"v2":                  {"0::/\n", map[string]string{v2 + "memory.max": "512\n"}, 512},
		"v2, no limit":        {"0::/\n", map[string]string{v2 + "memory.max": "max\n"}, unlimited},
		"v2, a service":       {"0::/a.slice/b:c\n", map[string]string{v2 + "a.slice/b:c/memory.max": "512\n", v2 + "a.slice/memory.max": "900\n"}, 512},
		"v2, limited above":   {"0::/pod/app\n", map[string]string{v2 + "pod/app/memory.max": "max\n", v2 + "pod/memory.max": "512\n"}, 512},
		"v2, outside its top": {"0::/../../other\n", map[string]string{v2 + "memory.max": "512\n"}, 512},
		"v1":                  {"5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n", map[string]string{v1 + "memory.limit_in_bytes": "512\n"}, 512},
		"v1, no limit":        {"4:memory:/\n", map[string]string{v1 + "memory.limit_in_bytes": "9223372036854771712\n"}, unlimited},
		"v1, a service":       {"5:cpu:/b\n4:memory:/a\n", map[string]string{v1 + "a/memory.limit_in_bytes": "512\n", v1 + "b/memory.limit_in_bytes": "9\n"}, 512},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, c.want, containerMemory(root), name)
	}
}
