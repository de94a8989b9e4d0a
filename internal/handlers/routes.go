package handlers

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"credence/api"
	"credence/internal/fault"
	"credence/internal/web"
)

func (s *Service) addRoutes(d *decoders) {
	const stored = "/v1/models/{name}"
	normal, regression := decoding(d.normal), decoding(d.regression)
	s.answer("/v1/normal", "", fromJSON(normal))
	s.answer("/v1/regression", "", fromUpload(d.regressionUpload, fromJSON(regression)))
	s.answer(stored, "/summary", s.fromStore(d.storedQuery))
	s.post("/v1/batch", s.batch(d.batchLine, map[string]decodeFunc{"/v1/normal": normal, "/v1/regression": regression}))

	s.route(http.MethodGet, "/v1/models", s.listModels)
	s.route(http.MethodGet, stored, s.getModel)
	s.route(http.MethodPut, stored, s.putModel(d))
	s.route(http.MethodDelete, stored, s.deleteModel)
	s.route(http.MethodGet, stored+"/export", s.exportModel)
	s.post(stored+"/import", s.importModel(d.export))
	s.post(stored+"/observations", s.observe(d))
	s.post(stored+"/choose", s.choose(d.choice))

	s.get("/", func(x *exchange) error { return x.replyFile(web.Playground) })
	s.get("/docs", func(x *exchange) error { return x.replyFile(web.Docs) })
	s.get("/assets/{name}", s.asset)
	s.get("/openapi.yaml", func(x *exchange) error { return x.reply(http.StatusOK, "application/yaml", api.Document) })
	s.get("/healthz", healthy)
	s.get("/readyz", s.ready)
	if s.settings.Monitoring.MetricsAddr == "" {
		s.get("/metrics", s.metrics.serve)
	}
	s.router.NotFound(s.wrap(unmatched, zerolog.InfoLevel, s.notFound))
	s.router.MethodNotAllowed(s.wrap(unmatched, zerolog.InfoLevel, s.methodNotAllowed))
}

// answer adds the three ways to ask about a posterior, however its request is read.
func (s *Service) answer(route, summarySuffix string, read readFunc) {
	s.post(route+summarySuffix, s.summary(read))
	s.post(route+"/draws", s.draws(read))
	s.post(route+"/plot", s.plot(read))
}

// unmatched is the route of a request that has none, in logs and metrics.
const unmatched = "unmatched"

func (s *Service) route(method, route string, handle handler) {
	s.router.Method(method, route, s.wrap(route, zerolog.InfoLevel, handle))
}

func (s *Service) post(route string, handle handler) { s.route(http.MethodPost, route, handle) }

// get adds a route for machines that poll, whose successes would drown the log.
func (s *Service) get(route string, handle handler) {
	wrapped := s.wrap(route, zerolog.DebugLevel, handle)
	s.router.Get(route, wrapped)
	s.router.Head(route, wrapped)
}

func (s *Service) notFound(x *exchange) error {
	var routes []string
	for _, route := range s.router.Routes() {
		routes = append(routes, route.Pattern)
	}
	mend := "the routes are " + strings.Join(routes, ", ")
	if _, isNear := fault.Nearest(x.r.URL.Path, routes); isNear {
		mend = fault.Suggest(x.r.URL.Path, routes)
	}
	return refusal(http.StatusNotFound, "there is no route %s: %s", fault.Quote(x.r.URL.Path), mend)
}

func (s *Service) methodNotAllowed(x *exchange) error {
	var methods []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if s.router.Match(chi.NewRouteContext(), method, x.r.URL.Path) {
			methods = append(methods, method)
		}
	}
	if methods == nil { // chi comes here for any path if it does not know the method
		return s.notFound(x)
	}
	x.w.Header().Set("Allow", strings.Join(methods, ", "))
	return refusal(http.StatusMethodNotAllowed, "%s does not take %s: use %s", fault.Quote(x.r.URL.Path), fault.Quote(x.r.Method), methods[0])
}
