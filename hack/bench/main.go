// Command bench measures nave from outside, on local fleets of real API servers. docs/performance.md says how to read it.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/process"
)

// settings are the flags.
type settings struct {
	workloads, clusters, width, pods int
	durable, profiling               bool
}

var scenarios = map[string]func(context.Context, settings) error{
	"app":      func(ctx context.Context, s settings) error { return compare(ctx, s, app) },
	"bundle":   func(ctx context.Context, s settings) error { return compare(ctx, s, bundle) },
	"demo":     withControllers,
	"scale":    scale,
	"chart":    chart,
	"exports":  exports,
	"query":    query,
	"fairness": fairness,
	"loads":    loads,
	"largest":  largest,
}

func main() {
	var s settings
	flag.IntVar(&s.workloads, "workloads", 500, "workloads in a burst")
	flag.IntVar(&s.clusters, "clusters", 1000, "simulated spokes of the scenarios scale and chart, and Apps of scale; at least 100")
	flag.IntVar(&s.width, "width", 100, "clusters that each App of the scenario scale is on")
	flag.IntVar(&s.pods, "pods", 20000, "pods that are not nave's, in the scenario loads")
	flag.BoolVar(&s.durable, "durable", true, "make etcd wait for the disk")
	flag.BoolVar(&s.profiling, "profiling", false, "have nave, and the API servers of the hub and the first spoke, serve Go's profiles")
	flag.Parse()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, stop := process.Interruptible(context.Background())
	err := run(ctx, s, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, names []string) error {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return scenarios[name] == nil }) {
		return fmt.Errorf("name some of the scenarios %s", strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
	}
	if s.workloads < 1 || s.clusters < max(wideClusters, s.width) || s.pods < 1 || s.width < 1 {
		return fmt.Errorf("-workloads, -width and -pods must be at least 1, and -clusters at least -width and %d", wideClusters)
	}
	for _, name := range names {
		if err := scenarios[name](ctx, s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// progress says what is being measured, so that a profile can be taken of it.
func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

// heading starts a Markdown table.
func heading(format string, args ...any) {
	fmt.Printf("\n| "+format+" | Measured | Target |\n|---|---|---|\n", args...)
}

func row(what, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", what, fmt.Sprintf(format, args...), target)
}
