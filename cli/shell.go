package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

type shellOptions struct {
	pool, cluster string
	ttl, linkTTL  time.Duration
	web, share    bool

	name    string
	command []string
}

// shell is one run of the command.
type shell struct {
	shellOptions
	env       *environment
	config    *rest.Config
	hub       client.WithWatch
	namespace string
}

func shellCommand(env *environment) *cobra.Command {
	var options shellOptions
	cmd := &cobra.Command{
		Use:   "shell [SESSION | --pool POOL] [-- COMMAND]",
		Short: "Open a terminal on a warm worker, and exit as its command does",
		Long: "Attach to a Session, or take a fresh worker of a pool for as long as the command runs.\n" +
			"With neither, the namespace's only pool is used.",
		Example:           "  nave shell --pool shells --cluster eu-1\n  nave shell --pool shells -- nslookup shop-web\n  nave shell debug --web",
		ValidArgsFunction: firstArgument(live(env, namesOf(assignment.KindSession))),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.parse(args, cmd.ArgsLenAtDash()); err != nil {
				return err
			}
			return (&shell{shellOptions: options, env: env}).run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.pool, "pool", "", "take a worker of this WorkerPool")
	flags.StringVar(&options.cluster, "cluster", "", "take it on this cluster (default: one that has an idle worker)")
	flags.DurationVar(&options.ttl, "ttl", 0, "how long the worker may be kept (default: 1h)")
	flags.BoolVar(&options.web, "web", false, "open the terminal in the browser, through a local port")
	flags.BoolVar(&options.share, "share", false, "print a link that gives anyone who has it this Session's terminal")
	flags.DurationVar(&options.linkTTL, "link-ttl", 0, "how long the link lasts; at least 10m (default: until the Session expires)")
	return cmd
}

func (o *shellOptions) parse(args []string, dash int) error {
	if dash >= 0 {
		args, o.command = args[:dash], args[dash:]
	}
	isSession := true
	if len(args) > 0 {
		o.name, isSession = nameOf(assignment.KindSession, args[0])
	}
	switch {
	case len(args) > 1 || !isSession:
		return errors.New("give at most one Session, and a command after --; for the pod of an App, use `nave exec`")
	case o.name != "" && (o.pool != "" || o.cluster != "" || o.ttl != 0):
		return errors.New("--pool, --cluster and --ttl are for a fresh worker, and a Session has its own; leave them out")
	case o.web && o.share:
		return errors.New("give either --web or --share")
	case o.name != "" && (o.web || o.share) && len(o.command) > 0:
		return errors.New("a browser runs the Session's own command; leave this one out")
	case o.ttl != 0 && o.ttl < time.Second:
		return errors.New("--ttl must be at least 1s")
	case o.linkTTL != 0 && (!o.share || o.linkTTL < tunnel.ShortestLife):
		return errors.New("--link-ttl goes with --share, and must be at least 10m, since Kubernetes issues no shorter token")
	}
	return nil
}

// open finds the hub, and the pool if no Session is named.
func (s *shell) open(ctx context.Context) (err error) {
	if s.namespace, err = s.env.namespace(); err != nil {
		return err
	}
	if s.config, err = s.env.config(); err != nil {
		return err
	}
	if s.hub, err = s.env.hub(ctx); err != nil {
		return err
	}
	if s.name != "" {
		return nil
	}
	if s.pool, err = s.findPool(ctx); err != nil {
		return err
	}
	return checkClusterFlag(ctx, s.hub, s.cluster)
}

func (s *shell) run(ctx context.Context) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	// A user who may not attach is told so before a worker is spent.
	line, err := remote.Connect(ctx, s.config, s.hub, s.namespace, tunnel.ExecAccount)
	switch {
	case err != nil && !errors.Is(err, remote.ErrNoWork):
		return err
	case err == nil && s.share && line.Published == "":
		return errUnpublished
	}
	keep := s.name != ""
	if !keep {
		made, err := s.makeSession(ctx)
		if err != nil {
			return err
		}
		defer func() {
			if !keep {
				s.deleteSession(ctx, made)
			}
		}()
	}
	session, err := s.awaitActive(ctx)
	switch {
	case err != nil:
		return err
	case s.share:
		err = s.printLink(ctx, session)
		keep = keep || err == nil
		return err
	case s.web:
		return s.serveWeb(ctx, session)
	}
	console := remote.Console{In: s.env.In, Out: s.env.Out, Err: s.env.ErrOut, Interactive: true}
	return exitAs(console.Run(ctx, tunnel.Request{Command: s.command}, s.attacher(line, session)))
}

// attacher returns the way to call a Session. It uses line for as long as that is fresh.
func (s *shell) attacher(line remote.Line, session *v1alpha1.Session) func(context.Context, tunnel.Request) (*tunnel.Conn, error) {
	var mu sync.Mutex
	return func(ctx context.Context, request tunnel.Request) (_ *tunnel.Conn, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !line.Fresh() {
			if line, err = remote.ConnectToEnter(ctx, s.config, s.hub, s.namespace); err != nil {
				return nil, fmt.Errorf("attach to %s: %w", session.Name, err)
			}
		}
		return line.CallAt(ctx, tunnel.SessionPath(session), request)
	}
}
