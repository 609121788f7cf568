package tunnel

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/names"
)

const (
	// Gateway names the gateway's Service, the ConfigMap that publishes its URL, and the audience of its tokens.
	Gateway = "nave-gateway"

	// ViewAccount is the ServiceAccount whose tokens stand for a namespace's viewers. It has no rights in Kubernetes.
	ViewAccount = "nave-view"
	// ExecAccount is the same for the users who may run commands in the namespace's pods.
	ExecAccount = "nave-exec"
	// DefaultAccount is the ServiceAccount that Kubernetes gives every namespace. Its tokens are good only for the namespace's view
	// of the fleet, which an editor needs before the namespace has work, and so before it has the two above.
	DefaultAccount = "default"
	// FleetViewerAccount stands for the holders of that role: in nave-system for every cluster, and in a mailbox for its cluster.
	FleetViewerAccount = string(access.FleetViewer)
	// FleetAdminAccount is the same for the fleet's admins.
	FleetAdminAccount = string(access.FleetAdmin)

	// TokenHeader carries a token past the API server's proxy, which drops Authorization.
	TokenHeader = "X-Nave-Token"
	// GatewayHeader marks the gateway's own answers, to tell them from those of a proxy or an Ingress in front of it.
	GatewayHeader = "X-Nave-Gateway"
	// Protocol is the WebSocket's subprotocol.
	Protocol = "nave.v1"
	// TokenProtocol is the prefix of a second subprotocol, which carries a browser's token: a browser cannot set a header.
	TokenProtocol = "nave.token."

	// ShortestLife is the shortest lifetime for which Kubernetes issues a token.
	ShortestLife = 10 * time.Minute
)

// Scope returns the namespace whose tokens give access to a resource: its own namespace, or nave-system for a ClusterBundle.
func Scope(namespace string) string {
	return cmp.Or(namespace, names.SystemNamespace)
}

// CallPath is where to make a call that is not Attach.
func CallPath(scope string, verb Verb) string {
	return path.Join("/v1/namespaces", scope, string(verb))
}

// SessionPath is where to Attach. With the UID in it, a link is no good for a later Session of the same name.
func SessionPath(session *v1alpha1.Session) string {
	return path.Join("/v1/namespaces", session.Namespace, "sessions", session.Name, string(session.UID))
}

// LinkAudience is the audience of a token that is good at one SessionPath only.
func LinkAudience(sessionPath string) string {
	return Gateway + sessionPath
}

// TokenOf returns the token that a request presents, or nothing.
func TokenOf(r *http.Request) string {
	for offered := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if token, is := strings.CutPrefix(strings.TrimSpace(offered), TokenProtocol); is {
			return token
		}
	}
	return r.Header.Get(TokenHeader)
}

// Mint requests a ServiceAccount's token from the hub. The right to request it is the only permission that the gateway
// checks. Without an audience, the token is for the API server.
func Mint(ctx context.Context, hub client.Client, account client.ObjectKey, audience string, life time.Duration) (authenticationv1.TokenRequestStatus, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(max(life, ShortestLife) / time.Second)),
	}}
	if audience != "" {
		request.Spec.Audiences = []string{audience}
	}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
	if err := hub.SubResource("token").Create(ctx, owner, request); err != nil {
		return request.Status, fmt.Errorf("get a token of %s: %w", account, err)
	}
	return request.Status, nil
}
