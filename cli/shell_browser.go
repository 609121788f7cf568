package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/localweb"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/pkg/ui"
)

var errUnpublished = errors.New("the gateway has no published URL to link to; the hub's --gateway-url sets one, and --web needs none")

func (s *shell) printLink(ctx context.Context, session *v1alpha1.Session) error {
	line, err := remote.ConnectToEnter(ctx, s.config, s.hub, s.namespace)
	if err != nil {
		return err
	}
	if line.Published == "" {
		return errUnpublished
	}
	path, ends := tunnel.SessionPath(session), session.Status.ExpiresAt.Time
	account := client.ObjectKey{Namespace: s.namespace, Name: tunnel.ExecAccount}
	granted, err := tunnel.Mint(ctx, s.hub, account, tunnel.LinkAudience(path), cmp.Or(s.linkTTL, time.Until(ends)))
	if err != nil {
		return err
	}
	if granted.ExpirationTimestamp.Time.Before(ends) {
		ends = granted.ExpirationTimestamp.Time
	}
	s.env.sayf("%s", ui.TerminalLink(line.Published, path, granted.Token))
	s.env.notef("Anyone who has this link has the terminal and the files of %s until %s. `kubectl delete session %[1]s -n %[3]s` ends that.",
		session.Name, ends.Local().Format(time.DateTime), s.namespace)
	return nil
}

func (s *shell) serveWeb(ctx context.Context, session *v1alpha1.Session) error {
	local, err := localweb.Listen(ctx, 0)
	if err != nil {
		return err
	}
	path, attach := tunnel.SessionPath(session), s.attacher(remote.Line{}, session)
	local.HandleCall("GET "+path, func(w http.ResponseWriter, r *http.Request) { localweb.Relay(w, r, attach) })
	s.env.sayf("%s", local.TerminalLink(path))
	s.env.notef("The terminal of %s on %s is at that address until you press Ctrl-C.", session.Name, session.Status.Cluster)
	openBrowser(ctx, s.env, local, local.TerminalLink(path))
	return local.Serve(ctx)
}
