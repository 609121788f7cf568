package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/process"
)

// What `nave init` and `nave join` create.
const (
	naveNamespace = "nave-system"
	hubAccount    = "nave-hub"
)

// Nave returns a command that runs the fleet's nave binary against the hub. It sees neither the user's kubeconfig nor
// their NAVE_* variables.
func (f *Fleet) Nave(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.record.Nave, args...)
	cmd.Env = f.Environ(Hub)
	return cmd
}

// Environ is this process's environment, changed so that nave and kubectl reach the named cluster and cache nothing in
// the user's home.
func (f *Fleet) Environ(name string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NAVE_") })
	return append(env, "KUBECONFIG="+f.Kubeconfig(name), "KUBECACHEDIR="+f.statePath("discovery"))
}

// install does what a user would: `nave init`, and `nave join` for each spoke.
func (f *Fleet) install(ctx context.Context, progress io.Writer) error {
	initFlags, joinFlags, err := f.provider().prepareInstall(ctx, progress)
	if err != nil {
		return err
	}
	fmt.Fprintln(progress, "Installing the hub")
	if err := f.installOn(ctx, Hub, append([]string{"init"}, initFlags...)); err != nil {
		return err
	}
	if f.record.Spokes == 0 {
		return nil
	}
	fmt.Fprintf(progress, "Joining %s\n", strings.Join(f.Spokes(), ", "))
	return inParallel(ctx, f.Spokes(), func(ctx context.Context, name string) error {
		join := slices.Concat([]string{"join", name, "--spoke-kubeconfig", f.Kubeconfig(name)}, f.labelFlags(name), joinFlags)
		if err := f.installOn(ctx, name, join); err != nil {
			return err
		}
		return f.awaitReady(ctx, name)
	})
}

func (f *Fleet) installOn(ctx context.Context, name string, args []string) error {
	out, err := f.Nave(ctx, append(args, "--kubeconfig", f.Kubeconfig(Hub))...).CombinedOutput()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("`nave %s` failed for %s (%w):\n%s", args[0], name, err, process.Quote(string(out)))
	}
	return f.provider().startNave(ctx, name)
}

func (f *Fleet) labelFlags(spoke string) []string {
	index := slices.Index(f.Spokes(), spoke)
	regions := []string{"eu", "us", "ap"}
	tier := "prod"
	if index == 0 {
		tier = "canary"
	}
	return []string{"--label", "region=" + regions[index%len(regions)], "--label", "tier=" + tier}
}

func (f *Fleet) awaitReady(ctx context.Context, spoke string) error {
	hub, err := kubeconfig.Client(f.Kubeconfig(Hub))
	if err != nil {
		return err
	}
	err = f.processes().Await(ctx, spoke+" to be Ready", func(ctx context.Context) error {
		return spokeReady(ctx, hub.RESTClient(), spoke)
	})
	if err != nil && !errors.Is(err, context.Canceled) && f.processes().Check() == nil {
		ctx = context.WithoutCancel(ctx)
		return fmt.Errorf("%w\nthe hub's log ends with:\n%s\nthe agent's log ends with:\n%s",
			err, f.provider().naveLog(ctx, Hub), f.provider().naveLog(ctx, spoke))
	}
	return err
}

func spokeReady(ctx context.Context, hub rest.Interface, name string) error {
	data, err := hub.Get().AbsPath("/apis/nave.dev/v1alpha1/spokeclusters", name).DoRaw(ctx)
	if err != nil {
		return err
	}
	var spoke struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := json.Unmarshal(data, &spoke); err != nil {
		return err
	}
	ready := meta.FindStatusCondition(spoke.Status.Conditions, "Ready")
	if ready == nil {
		return errors.New("it has no Ready condition")
	}
	if ready.Status != metav1.ConditionTrue {
		return fmt.Errorf("its Ready condition is %s: %s", ready.Status, ready.Message)
	}
	return nil
}
