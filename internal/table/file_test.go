package table

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"credence/internal/fault"
	"credence/internal/limit"
)

func fileLimits(tb testing.TB, flags ...string) *limit.Limits {
	tb.Helper()
	var limits limit.Limits
	_, err := kong.Must(&limits).Parse(flags)
	require.NoError(tb, err)
	return &limits
}

// readFile reads the columns y and g, as the formula y ~ g would.
func readFile(tb testing.TB, content string, limits *limit.Limits) (y []float64, g []string, err error) {
	tb.Helper()
	file, err := Open(strings.NewReader(content), []string{"y", "g"}, limits)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	t, err := file.ReadAll(tb.Context(), map[string]Use{"y": AsNumbers, "g": AsFound})
	if err != nil {
		return nil, nil, err
	}
	if y, err = t.Numbers("y"); err == nil && t.IsNumeric("g") {
		_, err = t.Numbers("g")
	}
	factor, _ := t.Factor("g")
	for _, code := range factor.Codes {
		if g = append(g, ""); code >= 0 {
			g[len(g)-1] = factor.Levels[code]
		}
	}
	return y, g, err
}

func zipped(tb testing.TB, content string) string {
	tb.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, content)
	require.NoError(tb, errors.Join(err, w.Close()))
	return b.String()
}

// binaryFiles writes columns y and g, and one of lists that no model could use, in each binary format.
func binaryFiles(tb testing.TB, rows string) map[string]string {
	tb.Helper()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "tags", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32), Nullable: true},
		{Name: "y", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		{Name: "g", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(tb, err)
	var stream, file, parquet bytes.Buffer
	fileWriter, err := ipc.NewFileWriter(&file, ipc.WithSchema(schema), ipc.WithLZ4())
	require.NoError(tb, err)
	parquetWriter, err := pqarrow.NewFileWriter(schema, &parquet, nil, pqarrow.DefaultWriterProps())
	require.NoError(tb, err)
	for _, w := range []interface {
		Write(arrow.RecordBatch) error
		io.Closer
	}{ipc.NewWriter(&stream, ipc.WithSchema(schema)), fileWriter, parquetWriter} {
		require.NoError(tb, errors.Join(w.Write(batch), w.Close()))
	}
	return map[string]string{"arrow stream": stream.String(), "arrow file": file.String(), "parquet": parquet.String()}
}

// oneTable holds one table in many forms.
func oneTable(tb testing.TB) map[string]string {
	tb.Helper()
	const plain = "y,g\n1.5,Süd\n-20,\"a, b\"\n300,c\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(tb, err)
	files := binaryFiles(tb, `[{"y": 1.5, "g": "Süd", "tags": [1]}, {"y": -20, "g": "a, b"}, {"y": 300, "g": "c"}]`)
	maps.Copy(files, map[string]string{
		"plain":            plain,
		"gzip":             zipped(tb, plain),
		"UTF-16":           utf16,
		"BOM and CRLF":     "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"no last line end": strings.TrimSpace(plain),
		"tabs":             "y\tg\n1.5\tSüd\n-2e1\ta, b\n+300\tc\n",
		"semicolons":       "sep=;\ny;g\n1,5;Süd\n-20;a, b\n300;c\n",
		"title":            "Sales, 2024\n,\n" + plain + ",\n\n",
		"write.csv":        "\"\",\"y\",\"g\"\n\"1\",1.5,\"Süd\"\n\"2\",-20,\"a, b\"\n\"3\",300,\"c\"\n",
		"write.table":      "y\tg\n1\t1.5\tSüd\n2\t-20\ta, b\n3\t300\tc\n",
		"spaces":           "y , g\n 1.5 , Süd \n-20, \"a, b\"\n300,c\n",
		"unused faults":    "x,y,x,g\n\xff,1.5,5\" nails,Süd\n\"two\nlines\",-20,,\"a, b\"\n#DIV/0!,300,NA,c\n",
	})
	return files
}

func TestEveryFormGivesTheSameTable(t *testing.T) {
	for name, content := range oneTable(t) {
		y, g, err := readFile(t, content, fileLimits(t))
		require.NoError(t, err, name)
		assert.Equal(t, []float64{1.5, -20, 300}, y, name)
		assert.Equal(t, []string{"Süd", "a, b", "c"}, g, name)
	}
}

func TestMissingCellsAreNotZero(t *testing.T) {
	files := binaryFiles(t, `[{"y": 1}, {"g": "a"}, {"g": "a"}, {"g": "a"}]`)
	files["text"] = "y,g\n1,NA\n,a\nNA,a\nnull,a\n"
	for name, content := range files {
		y, g, err := readFile(t, content, fileLimits(t))
		require.NoError(t, err, name)
		assert.Equal(t, "[1 NaN NaN NaN]", fmt.Sprint(y), name)
		assert.Equal(t, []string{"", "a", "a", "a"}, g, name)
	}
}

func TestRecordsAcrossChunks(t *testing.T) {
	const rows = 3 * blockBytes / 20
	text, objects := []byte("y,g\n"), []string{}
	for i := range rows {
		text = fmt.Appendf(text, "%d,\"a\n\"\"%d\"\"\nz\"\n", i, i%7)
		objects = append(objects, fmt.Sprintf(`{"y": %d, "g": "a\n\"%d\"\nz"}`, i, i%7))
	}
	files := binaryFiles(t, "["+strings.Join(objects, ",")+"]")
	files["text"] = string(text)
	for name, content := range files {
		y, g, err := readFile(t, content, fileLimits(t))
		require.NoError(t, err, name)
		require.Len(t, y, rows, name)
		for i := range rows {
			if y[i] != float64(i) || g[i] != fmt.Sprintf("a\n\"%d\"\nz", i%7) {
				t.Fatalf("%s: row %d is %v, %q", name, i, y[i], g[i])
			}
		}
	}
}

func TestDoubtfulFilesAreRefused(t *testing.T) {
	whole := oneTable(t)
	for _, tc := range []struct{ content, detail string }{
		{"", "empty"},
		{"y,g\n", "no rows"},
		{"y,g,y\n1,a,2\n", "columns 1 and 3"},
		{"Title\n\ny,g\n1,a\noops,b\n", "column 'y' has 'oops' among its numbers, in row 5"},
		{"y,g\n1,1.5\n2,2.5\n3,?\n", "column 'g' has '?' among its numbers, in row 4"},
		{"y,g\n1,$5\n2,$6\n", "column 'g' has '$5' among its numbers, in row 2"},
		{"y,g\n1,a\n2,b,c\n", "row 3 has 3 cells"},
		{"y,g\n1,a\n2,\"b\n3,c\n", "row 3 opens a quote"},
		{"y,g\n\"1,234\",a\n5,b\n", "thousands separator"},
		{"y;g\n1,5;a\n2.5;b\n", "one decimal mark"},
		{"g,y\na,1\nb,2\nc,4\nTotal,7\n", "row 5, 'Total', holds the total"},
		{"y,g\n1,S\xfcd\n", "not UTF-8, in row 2"},
		{"PK\x03\x04 and so on", "workbook"},
		{`[{"y": 1}]`, "JSON"},
		{whole["gzip"][:len(whole["gzip"])-9], "cut short"},
		{whole["parquet"][:len(whole["parquet"])-9], "cut short"},
		{whole["arrow stream"][:len(whole["arrow stream"])-20], "cut short"},
	} {
		_, _, err := readFile(t, tc.content, fileLimits(t))
		assert.ErrorContains(t, err, tc.detail, "%q", tc.content)
	}
}

func TestFileLimits(t *testing.T) {
	long := "y,g\n" + strings.Repeat("1,a\n", 1000)
	for setting, content := range map[string]string{
		"max-columns":       strings.Repeat("x,", 1000) + "y,g\n",
		"max-decoded-bytes": zipped(t, long),
		"max-held-values":   long,
		"max-record-bytes":  "y,g\n1,\"" + strings.Repeat("a\n", 2*blockBytes),
	} {
		_, _, err := readFile(t, content, fileLimits(t, "--"+setting+"=1000"))
		assert.ErrorContains(t, err, setting)
	}
}

func TestDamageToAnyByteIsSurvived(t *testing.T) {
	limits := fileLimits(t, "--max-held-values=1000000")
	for name, content := range binaryFiles(t, `[{"y": 1, "g": "a", "tags": [1]}, {"y": 2}]`) {
		for at := range len(content) {
			if _, _, err := readFile(t, content[:at]+"\x7f"+content[at+1:], limits); err != nil {
				require.ErrorAs(t, err, new(*fault.Error), "%s, byte %d", name, at)
			}
		}
	}
}

func TestSimilar(t *testing.T) {
	for _, other := range []string{"süd", "Süd.", " Süd", "Su\u0308d", "Ｓüｄ", "Süd\u200b"} {
		a, b, found := Similar([]string{"Süd", "Nord", other})
		assert.True(t, found && a == "Süd" && b == other, other)
	}
	_, _, found := Similar([]string{"Süd", "Sud", "1.5", "15", "-15", "A+", "A-"})
	assert.False(t, found)
}

func FuzzText(f *testing.F)    { fuzzFile(f, "") }
func FuzzParquet(f *testing.F) { fuzzFile(f, "parquet") }
func FuzzArrow(f *testing.F)   { fuzzFile(f, "arrow") }

// fuzzFile requires of any bytes a table, or a fault that the caller can mend.
// It starts from the files of one binary format, or else from those of text.
func fuzzFile(f *testing.F, format string) {
	f.Helper()
	for name, content := range oneTable(f) {
		if regexp.MustCompile("parquet|arrow").FindString(name) == format {
			f.Add(content)
		}
	}
	limits := fileLimits(f, "--max-held-values=1000000", "--max-decoded-bytes=1000000")
	f.Fuzz(func(t *testing.T, content string) {
		y, g, err := readFile(t, content, limits)
		if err != nil {
			require.ErrorAs(t, err, new(*fault.Error))
			return
		}
		require.Len(t, g, len(y))
	})
}
