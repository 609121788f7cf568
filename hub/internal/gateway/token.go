package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// bearer is whom a token stands for.
type bearer struct {
	// namespace is the ServiceAccount's.
	namespace  string
	account    string
	accountUID types.UID
	// id is the token's ID. The hub's audit log shows it next to the user who requested the token.
	id string
	// link says that the token is good for one Session only, and until expires.
	link    bool
	expires time.Time
}

func (b bearer) String() string {
	if b.link {
		return "a shared link, token " + b.id
	}
	return b.account + ", token " + b.id
}

// caller says who the bearer is, for an agent.
func (b bearer) caller() access.Caller {
	caller := access.Caller{Role: roles[b.account], Token: b.id}
	if !caller.Role.WholeCluster() && b.namespace != names.SystemNamespace {
		caller.Namespace = b.namespace
	}
	return caller
}

// holder names those who share the bearer's limits. An editor can have the tokens of both of a namespace's ServiceAccounts.
func (b bearer) holder() string {
	if b.caller().Role.WholeCluster() {
		return b.namespace + "/" + b.account
	}
	return "the namespace " + b.namespace
}

var roles = map[string]access.Role{
	tunnel.ViewAccount: access.View, tunnel.ExecAccount: access.Edit,
	tunnel.FleetViewerAccount: access.FleetViewer, tunnel.FleetAdminAccount: access.FleetAdmin,
}

// permit says who may use one path.
type permit struct {
	namespace string
	// accepts reports whether a ServiceAccount of that namespace may use the path. whose names those accounts, for errors.
	accepts func(account string) bool
	whose   string
	// longest is the longest lifetime that a token may have. A shared link has no such limit, since it ends with its
	// Session.
	longest time.Duration
	// linkAudience is the audience of a shared link for this path. It is empty if no link may be used here.
	linkAudience string
}

// userPermit lets in the tokens of these ServiceAccounts, as the command line requests them.
func userPermit(namespace string, accounts ...string) permit {
	return permit{
		namespace: namespace, longest: tunnel.ShortestLife,
		accepts: func(account string) bool { return slices.Contains(accounts, account) }, whose: strings.Join(accounts, " or "),
	}
}

var errBadToken = reply{http.StatusUnauthorized, "the token has expired, was revoked, or is not meant for this"}

// check tests the token's unverified claims. identify then has the API server verify the token.
func (p permit) check(claims enrol.Claims, now time.Time) (bearer, error) {
	b := bearer{namespace: claims.Namespace, account: claims.Account, link: !slices.Contains(claims.Audiences, tunnel.Gateway), expires: claims.Expires}
	switch {
	// The API server accepts a token for a minute after it expires, and caches its answers, so expiry is checked here.
	case !claims.Expires.After(now), b.link && (p.linkAudience == "" || !slices.Contains(claims.Audiences, p.linkAudience)):
		return bearer{}, errBadToken
	case claims.Namespace != p.namespace || !p.accepts(claims.Account):
		return bearer{}, reply{http.StatusForbidden, "this takes a token of " + p.whose + " in the namespace " + p.namespace}
	case !b.link && claims.Lifetime() > p.longest:
		return bearer{}, reply{http.StatusUnauthorized, fmt.Sprintf("the token was issued for %s; request one for at most %s", claims.Lifetime(), p.longest)}
	}
	return b, nil
}

// authorize checks the request's token. If it reports false, it has already answered the request.
func (g *gateway) authorize(w http.ResponseWriter, r *http.Request, allowed permit) (bearer, bool) {
	b, err := g.identify(r, allowed)
	if refusal, worded := errors.AsType[reply](err); worded {
		http.Error(w, refusal.text, refusal.code)
	} else if err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot review a caller's token")
		http.Error(w, "the hub's API server did not review the token", http.StatusServiceUnavailable)
	}
	return b, err == nil
}

func (g *gateway) identify(r *http.Request, allowed permit) (bearer, error) {
	token := enrol.Token(tunnel.TokenOf(r))
	if token == "" {
		return bearer{}, reply{http.StatusUnauthorized, "the call has no token"}
	}
	b, err := allowed.check(token.Claims(), time.Now())
	if err != nil {
		return bearer{}, err
	}
	username, audience := "system:serviceaccount:"+allowed.namespace+":"+b.account, tunnel.Gateway
	if b.link {
		audience = allowed.linkAudience
	}
	// The audience is part of the key, so that a shared link cannot use up the limit of the namespace's users.
	if !g.rates.allow(r.Context(), username+" "+audience, token) {
		return bearer{}, reply{http.StatusTooManyRequests, fmt.Sprintf("this caller makes over %d new calls a second; try again", reviewsASecond)}
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(token), Audiences: []string{audience}}}
	if err := g.hub.Create(r.Context(), review); err != nil {
		return bearer{}, err
	}
	status := review.Status
	if !status.Authenticated || status.User.Username != username || !slices.Contains(status.Audiences, audience) {
		return bearer{}, errBadToken
	}
	b.accountUID, b.id = types.UID(status.User.UID), strings.Join(status.User.Extra["authentication.kubernetes.io/credential-id"], " ")
	return b, nil
}
