package handlers

import (
	"net/http"
	"strconv"
	"strings"

	"credence/internal/fault"
	"credence/internal/list"
)

const (
	mediaJSON   = "application/json"
	mediaNDJSON = "application/x-ndjson"
	mediaText   = "text/plain; charset=utf-8"
	mediaUpload = "multipart/form-data"
)

func splitMediaType(value string) (mediaType, parameters string) {
	mediaType, parameters, _ = strings.Cut(strings.ToLower(value), ";")
	return strings.TrimSpace(mediaType), parameters
}

// offer is a format that a route can reply in.
type offer struct {
	name      string // in ?format= and in metrics
	mediaType string
	alias     string // another media type that asks for it, if any
}

func (o offer) offered() offer { return o }

// negotiate returns the format, of those that embed an offer, that a request names by ?format=,
// or else likes best by Accept (RFC 9110, section 12.5.1). The first is the default.
func negotiate[F interface{ offered() offer }](r *http.Request, formats []F) (none F, _ error) {
	if query, err := parameters(r, "format"); err != nil {
		return none, err
	} else if name := query.Get("format"); name != "" {
		return named(name, formats, func(f F) string { return f.offered().name }, "this route has no format")
	}
	accept := strings.Join(r.Header.Values("Accept"), ",")
	if accept == "" {
		return formats[0], nil
	}
	chosen, best := -1, preference{}
	for i, f := range formats {
		p := f.offered().preferenceIn(accept)
		if p.quality > best.quality || p.quality > 0 && p.quality == best.quality && p.specificity > best.specificity {
			chosen, best = i, p
		}
	}
	if chosen < 0 {
		return none, refusal(http.StatusNotAcceptable, "this route cannot reply in %s: accept %s",
			fault.Quote(accept), fault.Alternatives(list.Map(formats, func(f F) string { return f.offered().mediaType })))
	}
	return formats[chosen], nil
}

type preference struct {
	quality     float64
	specificity int
}

// preferenceIn returns what the most specific media range that covers the offer says of it.
func (o offer) preferenceIn(accept string) preference {
	var p preference
	for item := range strings.SplitSeq(accept, ",") {
		mediaRange, parameters := splitMediaType(item)
		if specificity := o.specificityOf(mediaRange); specificity > p.specificity {
			p = preference{quality(parameters), specificity}
		}
	}
	return p
}

// specificityOf is 0 for a range that does not cover the offer.
func (o offer) specificityOf(mediaRange string) int {
	switch {
	case mediaRange == o.mediaType:
		return 4
	case mediaRange == o.alias && o.alias != "":
		return 3
	case strings.HasSuffix(mediaRange, "/*") && strings.HasPrefix(o.mediaType, mediaRange[:len(mediaRange)-1]):
		return 2
	case mediaRange == "*/*":
		return 1
	}
	return 0
}

func quality(parameters string) float64 {
	for parameter := range strings.SplitSeq(parameters, ";") {
		if value, ok := strings.CutPrefix(strings.TrimSpace(parameter), "q="); ok {
			if q, err := strconv.ParseFloat(value, 64); err == nil {
				return q
			}
		}
	}
	return 1
}
