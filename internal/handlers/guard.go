package handlers

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"credence/internal/fault"
)

// Access says who may call.
type Access struct {
	Tokens         []string `placeholder:"TOKEN" help:"Bearer tokens, of which a request to /v1 must have one. Prefer the variable or a file: other users can see a flag."`
	TokenFile      string   `placeholder:"PATH" help:"File of more bearer tokens, one a line, read at start."`
	TrustedOrigins []string `placeholder:"ORIGIN" help:"Other origins whose web pages may write, such as https://app.example.com."`
	AllowedHosts   []string `placeholder:"HOST" help:"Host names besides localhost that a request over loopback may use when there are no tokens."`
}

// guard refuses the requests that Access does not allow.
type guard struct {
	digests [][sha256.Size]byte // of the tokens, so that a comparison does not betray a length
	origins *http.CrossOriginProtection
	hosts   []string
}

func newGuard(access Access) (*guard, error) {
	g := &guard{origins: http.NewCrossOriginProtection(), hosts: access.AllowedHosts}
	for _, origin := range access.TrustedOrigins {
		if err := g.origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("--trusted-origins: %w", err)
		}
	}
	tokens := strings.Join(access.Tokens, "\n")
	if access.TokenFile != "" {
		text, err := os.ReadFile(access.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		tokens += "\n" + string(text)
	}
	for token := range strings.Lines(tokens) {
		if token = strings.TrimSpace(token); token != "" {
			g.digests = append(g.digests, sha256.Sum256([]byte(token)))
		}
	}
	if g.digests == nil && (access.TokenFile != "" || len(access.Tokens) > 0) {
		return nil, errors.New("--tokens and --token-file hold no token: give one, or unset them to let anyone call")
	}
	return g, nil
}

// before returns a handler that only allowed requests reach.
func (g *guard) before(handle handler) handler {
	return func(x *exchange) error {
		if g.origins.Check(x.r) != nil {
			return refusal(http.StatusForbidden, "a web page on another origin may not write here: add its origin to --trusted-origins (CREDENCE_TRUSTED_ORIGINS)")
		}
		var err error
		if g.digests == nil {
			err = g.checkHost(x.r)
		} else if strings.HasPrefix(x.r.URL.Path, "/v1/") {
			err = g.checkToken(x)
		}
		if err != nil {
			return err
		}
		return handle(x)
	}
}

// checkHost defeats DNS rebinding, in which a page points its own name at
// loopback and so passes for the same origin. No page can own
// an IP address, or a name without a dot, such as localhost or a gateway's name for its upstream.
func (g *guard) checkHost(r *http.Request) error {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); !ok || !local.IP.IsLoopback() {
		return nil
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	if net.ParseIP(host) != nil || !strings.Contains(host, ".") || slices.ContainsFunc(g.hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) }) {
		return nil
	}
	return refusal(http.StatusForbidden, "this server is not known as %s: use localhost, or add the name to --allowed-hosts (CREDENCE_ALLOWED_HOSTS)", fault.Quote(host))
}

// checkToken follows RFC 6750, and takes the same time whichever token matches.
func (g *guard) checkToken(x *exchange) error {
	scheme, token, _ := strings.Cut(x.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		x.w.Header().Set("WWW-Authenticate", `Bearer realm="credence"`)
		return refusal(http.StatusUnauthorized, "this server needs a token: send the header 'Authorization: Bearer TOKEN'")
	}
	given, matches := sha256.Sum256([]byte(strings.TrimSpace(token))), 0
	for _, digest := range g.digests {
		matches |= subtle.ConstantTimeCompare(given[:], digest[:])
	}
	if matches == 0 {
		x.w.Header().Set("WWW-Authenticate", `Bearer realm="credence", error="invalid_token"`)
		return refusal(http.StatusUnauthorized, "the bearer token is not one of this server's: ask its operator for a current one")
	}
	return nil
}
