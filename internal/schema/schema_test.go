package schema_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"credence/api"
	"credence/internal/fault"
	"credence/internal/model"
	"credence/internal/report"
	"credence/internal/schema"
)

// twins are one schema, as the library checks it and as this package does.
type twins struct {
	library *jsonschema.Schema
	own     *schema.Schema
}

func requestSchemas(tb testing.TB) (all []twins) {
	tb.Helper()
	document, err := api.NewSchemas()
	require.NoError(tb, err)
	for name := range strings.FieldsSeq("NormalRequest RegressionRequest UploadRequest BatchRequest ModelRequest Definition ObservationsRequest ObservationsUploadRequest StoredQuery ChoiceRequest Export") {
		library, err := document.Named(name)
		require.NoError(tb, err)
		own, err := schema.New(library)
		require.NoError(tb, err)
		all = append(all, twins{library, own})
	}
	return all
}

// fits requires one verdict of both, if the body is JSON.
func (s twins) fits(t *testing.T, body []byte) bool {
	t.Helper()
	_, err := s.own.Read(body, nil, math.MaxInt64)
	refusal, _ := errors.AsType[*fault.Error](err)
	require.Equal(t, err == nil, refusal == nil, "%v", err)
	var tree any
	if json.Unmarshal(body, &tree) != nil {
		require.Error(t, err, "%s", body)
	} else if err == nil || refusal.Kind != fault.TooLarge {
		require.Equal(t, s.library.Validate(tree) == nil, err == nil, "%s: %v", body, err)
	}
	return err == nil
}

// invent makes a value that mostly follows a schema.
func invent(r *rand.Rand, s *jsonschema.Schema) any {
	numbers, texts := []any{-3.0, -2.0, 0.0, 0.5, 0.5, 1.0, 1.0, 2.0, 2.0, 2.5, 1e7}, []any{"", "a", "a", "a b", "flat"}
	switch {
	case s == nil || r.IntN(40) == 0:
		return pick(r, slices.Concat(numbers, texts, []any{nil, true, []any{}, map[string]any{}}))
	case s.Ref != nil:
		return invent(r, s.Ref)
	case s.OneOf != nil:
		v := invent(r, pick(r, s.OneOf))
		if object, ok := v.(map[string]any); ok && r.IntN(8) == 0 {
			other, _ := invent(r, pick(r, s.OneOf)).(map[string]any)
			maps.Copy(object, other)
		}
		return v
	case s.Enum != nil:
		return pick(r, s.Enum.Values)
	case s.Types == nil:
		return nil
	}
	switch pick(r, s.Types.ToStrings()) {
	case "object":
		return inventObject(r, s)
	case "array":
		items := make([]any, r.IntN(3))
		for i := range items {
			items[i] = invent(r, s.Items2020)
		}
		return items
	case "string":
		return pick(r, texts)
	case "boolean":
		return true
	}
	return pick(r, numbers)
}

func inventObject(r *rand.Rand, s *jsonschema.Schema) map[string]any {
	object := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if slices.Contains(s.Required, name) && r.IntN(30) > 0 || r.IntN(len(s.Properties)) == 0 {
			object[name] = invent(r, s.Properties[name])
		}
	}
	if others, open := s.AdditionalProperties.(*jsonschema.Schema); open || r.IntN(30) == 0 {
		object["other"] = invent(r, others)
	}
	return object
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func TestVerdictsAreTheLibrarys(t *testing.T) {
	const tries = 4000
	r := rand.New(rand.NewPCG(1, 2))
	for _, s := range requestSchemas(t) {
		fitting := 0
		for range tries {
			body, err := json.Marshal(invent(r, s.library), json.Deterministic(true))
			require.NoError(t, err)
			if s.fits(t, body) {
				fitting++
			}
		}
		assert.Greater(t, min(fitting, tries-fitting), tries/50, "%s: both verdicts must be common", s.library.Location)
	}
}

func FuzzRead(f *testing.F) {
	all, r := requestSchemas(f), rand.New(rand.NewPCG(3, 4))
	for i := range uint(10 * len(all)) {
		body, err := json.Marshal(invent(r, all[i%uint(len(all))].library), json.Deterministic(true))
		require.NoError(f, err)
		f.Add(i, body)
	}
	f.Fuzz(func(t *testing.T, i uint, body []byte) { all[i%uint(len(all))].fits(t, body) })
}

// FuzzSyntax holds the scanner to the decoder's verdict, in a direct field and outside one.
func FuzzSyntax(f *testing.F) {
	var members []byte
	for i := range 40 {
		members = fmt.Appendf(members, `"k%d":0,`, i)
	}
	many := string(members)
	for _, seed := range []string{
		`[1,-0.5, 2e+10,0,3E5,10.25,-0,1.5e-3 ,null,7,8,9,10,11,12]`, `[1,2,3,4,5,01,6,7,8,9]`, `[1,2,3,4,5.,6,7,8,9]`, `[1,2,3,4,5,6,7,8,]`, `[1,2,3,4,,5,6,7,8]`,
		`[{"a":1,"b":true},{"a":{"a":false},"b":2},{"b":1,"a":2}]`, `[{"a":1,"b":2},{"a":1,"a":2}]`, `[{"a":1,"b":2},{"b":1,"b":2}]`, `{"a":1,"\u0061":2}`,
		`["é","\ud83d\ude00","\"\\"]`, `"\ud83d"`, `"\x"`, "\"\xff\"", "\"\t\"", `{"a" 1}`, `{"a":1,}`, `[1}`, `nul`, `-`, "1\x00",
		"{" + many + `"k":0}`, "{" + many + `"k39":0}`, "[{" + many + `"k":0},{` + many + `"k0":0}]`,
		strings.Repeat("[", 9999) + strings.Repeat("]", 9999), strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000),
	} {
		f.Add(seed)
	}
	paths := schema.NewPaths([]string{"/direct"})
	f.Fuzz(func(t *testing.T, text string) {
		for _, body := range []string{text, `{"direct":` + text + `}`} {
			outline, err := (*schema.Schema)(nil).Read([]byte(body), paths, math.MaxInt64)
			if err == nil {
				outline.Release()
				require.True(t, jsontext.Value(body).IsValid(), body)
				continue
			}
			refusal, ok := errors.AsType[*fault.Error](err)
			require.True(t, ok, "%s: %v", body, err)
			require.False(t, refusal.Kind == fault.MalformedJSON && jsontext.Value(body).IsValid(), "%s: %v", body, err)
		}
	})
}

func TestBindingIsTheLibrarys(t *testing.T) {
	type request struct {
		model.Spec
		Quantiles []float64            `json:"quantiles"`
		Compare   *report.Compare      `json:"compare"`
		Check     *report.CheckRequest `json:"check"`
	}
	s, binder, r, bound := requestSchemas(t)[2], schema.NewBinder(reflect.TypeFor[request]()), rand.New(rand.NewPCG(5, 6)), 0
	for range 4000 {
		body, err := json.Marshal(invent(r, s.library), json.Deterministic(true))
		require.NoError(t, err)
		if outline, err := s.own.Read(body, nil, math.MaxInt64); err == nil {
			var got, want request
			binder.Bind(outline, &got)
			require.NoError(t, json.Unmarshal(body, &want))
			require.Equal(t, want, got, "%s", body)
			bound++
		}
	}
	assert.Greater(t, bound, 100)
}

func TestBindingKeepsAnObjectsOrder(t *testing.T) {
	outline, err := (*schema.Schema)(nil).Read([]byte(`{"derived": {"z": "1", "\u0061": "2"}}`), nil, math.MaxInt64)
	require.NoError(t, err)
	var query report.Query
	schema.NewBinder(reflect.TypeFor[report.Query]()).Bind(outline, &query)
	assert.Equal(t, report.Ordered[string]{{Name: "z", Value: "1"}, {Name: "a", Value: "2"}}, query.Derived)
}

func TestAReleasedOutlineLetsItsBodyGo(t *testing.T) {
	body := []byte(`{"data": {"y": [1, 2]}, "hypotheses": ["mu > 0"]}`)
	held := weak.Make(&body[0])
	outline, err := requestSchemas(t)[0].own.Read(body, schema.NewPaths([]string{"/data/y"}), math.MaxInt64)
	require.NoError(t, err)
	outline.Release()
	runtime.GC()
	assert.Nil(t, held.Value())
	runtime.KeepAlive(outline) // as the pool does
}

func TestAKeywordIsNeverIgnored(t *testing.T) {
	for _, text := range []string{
		`{"properties": {"a": {"maxLength": 3}}}`, `{"items": {"minItems": 2}}`, `{"enum": [1]}`, `{"uniqueItems": true}`, `{"items": false}`,
		`{"$ref": "#/$defs/a", "minimum": 1, "$defs": {"a": {}}}`, `{"oneOf": [{"type": "string"}], "minLength": 1}`,
	} {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		require.NoError(t, err)
		compiler := jsonschema.NewCompiler()
		require.NoError(t, compiler.AddResource("urn:test", document))
		_, err = schema.New(compiler.MustCompile("urn:test"))
		assert.ErrorContains(t, err, "cannot be checked", text)
	}
}
