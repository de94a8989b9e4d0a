package handlers

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"credence/internal/web"
)

func (s *Service) asset(x *exchange) error {
	if file, ok := web.Assets[chi.URLParam(x.r, "name")]; ok {
		return x.replyFile(file)
	}
	return s.notFound(x)
}

func (x *exchange) replyFile(file web.File) error {
	body, err := file.Read()
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Security-Policy", web.Policy)
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	return x.reply(http.StatusOK, file.MediaType, body)
}
