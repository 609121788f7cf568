package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/cli/internal/sessions"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

type shellOptions struct {
	// name is that of an existing Session. If it is empty, request describes a new Session.
	name       string
	request    sessions.Request
	linkTTL    time.Duration
	web, share bool
}

func shellCommand(env *environment) *cobra.Command {
	var o shellOptions
	cmd := &cobra.Command{
		Use:   "shell [SESSION | --pool POOL] [-- COMMAND]",
		Short: "Open a terminal on a worker, and exit with its command's exit code",
		Long: "Attach to a Session, or claim an idle worker of a WorkerPool for as long as the command runs.\n" +
			"If you name neither, the namespace has to have exactly one WorkerPool.",
		Example:           "  nave shell --pool shells --cluster eu-1\n  nave shell --pool shells -- nslookup shop-web\n  nave shell debug --web",
		ValidArgsFunction: firstArgument(fromHub(env, namesOf(assignment.KindSession))),
		PreRunE:           func(cmd *cobra.Command, args []string) error { return o.parse(args, cmd.ArgsLenAtDash()) },
		RunE:              env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error { return o.run(ctx, env, hub) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.request.Pool, "pool", "", "claim a worker of this WorkerPool")
	flags.StringVar(&o.request.Cluster, "cluster", "", "claim the worker on this cluster (default: a cluster with an idle worker)")
	flags.DurationVar(&o.request.TTL, "ttl", 0, "longest time to keep the worker (default: 1h)")
	flags.BoolVar(&o.web, "web", false, "open the terminal in the browser, through a local port")
	flags.BoolVar(&o.share, "share", false, "print a link that opens this Session's terminal for anyone who has the link")
	flags.DurationVar(&o.linkTTL, "link-ttl", 0, "how long the link lasts; at least 10m (default: until the Session expires)")
	return cmd
}

func (o *shellOptions) parse(args []string, dash int) error {
	if dash >= 0 {
		args, o.request.Command = args[:dash], args[dash:]
	}
	isSession := true
	if len(args) > 0 {
		o.name, isSession = nameOf(assignment.KindSession, args[0])
	}
	switch r := o.request; {
	case len(args) > 1 || !isSession:
		return errors.New("give at most one Session, and a command after --; for the pod of an App, use `nave exec`")
	case o.name != "" && (r.Pool != "" || r.Cluster != "" || r.TTL != 0):
		return errors.New("--pool, --cluster and --ttl are for a fresh worker, and a Session already has a worker; leave them out")
	case o.web && o.share:
		return errors.New("give either --web or --share")
	case o.name != "" && (o.web || o.share) && len(r.Command) > 0:
		return errors.New("a terminal in the browser runs the Session's own command; leave out the command after --")
	case r.TTL != 0 && r.TTL < time.Second:
		return errors.New("--ttl must be at least 1s")
	case o.linkTTL != 0 && (!o.share || o.linkTTL < tunnel.ShortestLife):
		return errors.New("--link-ttl goes with --share, and must be at least 10m, since Kubernetes issues no shorter token")
	}
	return nil
}

func (o *shellOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub) (err error) {
	o.request.Namespace, o.request.Once = hub.Namespace, !o.web && !o.share
	if o.name == "" && o.request.Pool == "" {
		o.request.Pool, err = sessions.OnlyPool(ctx, hub)
	}
	if err := cmp.Or(err, hub.CheckCluster(ctx, o.request.Cluster)); err != nil {
		return err
	}
	gateway, err := sessions.CheckAccess(ctx, hub, hub.Namespace)
	if err != nil {
		return err
	}
	if o.share && gateway.Fresh() && gateway.Published == "" {
		return sessions.ErrUnpublished
	}
	if o.name != "" {
		return o.attach(ctx, env, hub, gateway)
	}
	created, err := sessions.Create(ctx, hub, o.request)
	if err != nil {
		return err
	}
	o.name = created.Name
	err = o.attach(ctx, env, hub, gateway)
	// A shared Session has to outlive this command.
	if err != nil || !o.share {
		sessions.CleanUp(ctx, hub, created)
	}
	return err
}

func (o *shellOptions) attach(ctx context.Context, env *environment, hub *hubclient.Hub, gateway remote.Gateway) error {
	session, err := sessions.AwaitActive(ctx, hub, o.name)
	if errors.Is(err, hubclient.ErrNoSuchResource) && len(o.request.Command) == 0 {
		return fmt.Errorf("%w. To run a command, put -- before it", err)
	} else if err != nil {
		return err
	}
	switch {
	case o.share:
		link, expires, err := sessions.Link(ctx, hub, session, o.linkTTL)
		if err != nil {
			return err
		}
		env.sayf("%s", link)
		env.notef("Anyone who has this link can use the terminal and the files of %s until %s. To end that, run `kubectl delete session %[1]s -n %[3]s`.",
			session.Name, expires.Local().Format(time.DateTime), session.Namespace)
		return nil
	case o.web:
		local, err := localweb.Listen(ctx, 0)
		if err != nil {
			return err
		}
		path := tunnel.SessionPath(session)
		sessions.OfferTerminals(local, hub, gateway, path, func(*http.Request) (*v1alpha1.Session, error) { return session, nil })
		env.sayf("%s", local.TerminalLink(path))
		env.notef("The terminal of %s on %s is at that address until you press Ctrl-C.", session.Name, session.Status.Cluster)
		openBrowser(ctx, env, local, local.TerminalLink(path))
		return local.Serve(ctx)
	}
	console := remote.Console{In: env.In, Out: env.Out, Err: env.ErrOut, Interactive: true}
	return exitAs(console.Run(ctx, tunnel.Request{Command: o.request.Command}, sessions.Attacher(hub, gateway, session)))
}
