// Command server runs Credence. Run it with --help for its settings.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"credence/internal/handlers"
	"credence/internal/limit"
)

type config struct {
	Addr          string        `default:"127.0.0.1:8080" help:"Address to listen on. Port 0 takes a free one, which the log gives."`
	LogLevel      string        `default:"info" enum:"debug,info,warn,error" help:"Least level to log: ${enum}. Requests are info, and probes are debug."`
	HeaderTimeout time.Duration `default:"10s" help:"Longest wait for a request's headers."`
	IdleTimeout   time.Duration `default:"120s" help:"Longest that an idle connection stays open."`
	ShutdownDelay time.Duration `default:"0s" help:"How long to go on taking requests after SIGTERM or SIGINT, with readiness failing, so that a load balancer can notice."`
	ShutdownGrace time.Duration `default:"25s" help:"How long requests then have to finish before they are aborted."`

	Service handlers.Settings `embed:""`
}

// Validate refuses settings under which nothing could be served. Kong calls it.
func (c *config) Validate(flags *kong.Context) error {
	if m := c.Service.Monitoring; m.Pprof && m.MetricsAddr == "" {
		return errors.New("--pprof is never served beside the API: give --metrics-addr too")
	}
	for _, flag := range flags.Flags() {
		if !flag.Target.CanInt() {
			continue
		}
		mayBeZero := flag.Name == "shutdown-delay" || flag.Name == "shutdown-grace" || !flag.HasDefault
		if value := flag.Target.Int(); value < 0 || value == 0 && !mayBeZero {
			return fmt.Errorf("--%s cannot be %v: give a positive value", flag.Name, flag.Target)
		}
	}
	return nil
}

func main() {
	var c config
	flags := kong.Parse(&c, kong.Name("credence"), kong.DefaultEnvars("CREDENCE"),
		kong.Description("Serves Bayesian normal and linear models over HTTP. GET /openapi.yaml describes the API."))
	level, err := zerolog.ParseLevel(c.LogLevel)
	flags.FatalIfErrorf(err)

	// This is never touched, so it takes no real memory. It counts as live, and so spares
	// a server whose heap is small from collecting garbage hundreds of times a second.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)

	if !c.Service.Monitoring.Pprof {
		runtime.MemProfileRate = 0 // Nothing could read the samples.
	}
	limit.FitContainer()
	logs := newLogBuffer(os.Stderr)
	err = serve(&c, zerolog.New(logs).Level(level).With().Timestamp().Logger())
	logs.flush()
	flags.FatalIfErrorf(err)
}

// serve returns when a signal has stopped the server.
func serve(c *config, logger zerolog.Logger) error {
	service, err := handlers.New(c.Service, logger)
	if err != nil {
		return err
	}
	signalled, stopCatching := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stopCatching()
	defer func() { _ = service.Close() }() // Every write is durable already.
	if err := service.CheckStore(signalled); err != nil {
		return err
	}
	failed := make(chan error, 2)
	start := func(addr, name string, handler http.Handler) (*http.Server, error) {
		listener, err := new(net.ListenConfig).Listen(signalled, "tcp", addr)
		if err != nil {
			return nil, err
		}
		// With no level, so that the address can be found whatever is logged.
		logger.Log().Stringer(name, listener.Addr()).Msg("listening")
		server := &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: c.HeaderTimeout,
			IdleTimeout:       c.IdleTimeout,
			MaxHeaderBytes:    64 << 10,
			ErrorLog:          log.New(logger.With().Str(zerolog.LevelFieldName, zerolog.LevelErrorValue).Logger(), "", 0),
		}
		go func() { failed <- server.Serve(listener) }()
		return server, nil
	}
	server, err := start(c.Addr, "addr", service)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --addr (CREDENCE_ADDR)", err)
	}
	if addr := c.Service.Monitoring.MetricsAddr; addr != "" { // It answers until the process ends, so a drain can be watched.
		if _, err := start(addr, "metrics_addr", service.Monitor()); err != nil {
			return fmt.Errorf("%w: choose another address with --metrics-addr (CREDENCE_METRICS_ADDR)", err)
		}
	}
	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
	}

	stopCatching() // A second signal kills at once.
	service.Drain()
	logger.Info().Msg("draining")
	time.Sleep(c.ShutdownDelay)
	grace, cancel := context.WithTimeout(context.Background(), c.ShutdownGrace)
	defer cancel()
	if err = server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		logger.Warn().Msg("aborting the requests that outlasted --shutdown-grace")
		err = server.Close()
	}
	logger.Info().Msg("stopped")
	return err
}
