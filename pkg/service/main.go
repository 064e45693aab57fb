package service

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/parkinglot-dev/parkinglot/pkg/telemetry"
)

// Version returns the version of the module that this binary was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// UntilSignal returns a context that SIGINT or SIGTERM ends. A second signal
// stops the process at once.
func UntilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// Main is the whole main function of a deployable.
func (s Service) Main() {
	name := "parkinglot-" + s.Name
	version := flag.Bool("version", false, "print the version")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "%s %s\n\nIt takes no arguments but --version. Set PARKINGLOT_DATABASE_URL and PARKINGLOT_NATS_URL;\n"+
			"docs/running.md lists the other variables.\n", name, s.Summary)
	}
	flag.Parse()
	switch {
	case *version:
		fmt.Println(name, Version())
	case flag.NArg() > 0:
		flag.Usage()
		os.Exit(2)
	default:
		if err := s.main(UntilSignal()); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			os.Exit(1)
		}
	}
}

func (s Service) main(ctx context.Context) error {
	config, err := LoadConfig(slog.LevelInfo)
	if err != nil {
		return err
	}
	RelaxCollector()
	log := telemetry.NewLogger(os.Stderr, config.LogLevel, false)
	ops, err := ServeOps(ctx, cmp.Or(config.OpsListen, s.OpsListen), config.Profile, s)
	if err != nil {
		return err
	}
	defer ops.Close()
	return s.Start(ctx, config, log, ops)
}
