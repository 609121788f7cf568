package process

import (
	"cmp"
	"fmt"
	"os"
)

// Role is a job that the current executable does when it is started again as a child. It lets any program that
// imports a package, a test binary included, run that package's servers with no second binary and no set-up.
type Role string

func (r Role) marker() string { return "testbed-role=" + string(r) }

// Serve does the job and exits if this process was started for the role, and otherwise returns at once. Call it from
// an init function.
func (r Role) Serve(run func(args []string) error) {
	if len(os.Args) < 2 || os.Args[1] != r.marker() {
		return
	}
	if err := run(os.Args[2:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", r, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// StartRole is Start for the current executable in a role, or for $NAVE_DEMO_BINARY if that is set, which spares etcd
// and kwok a test's race detector. It ignores spec.Path.
func (g Group) StartRole(role Role, spec Spec) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program, to run %s: %w", role, err)
	}
	spec.Path, spec.Args = cmp.Or(os.Getenv("NAVE_DEMO_BINARY"), self), append([]string{role.marker()}, spec.Args...)
	return g.Start(spec)
}
