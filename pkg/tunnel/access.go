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
	"nave.dev/nave/pkg/names"
)

const (
	// Gateway names the gateway's Service, the ConfigMap that publishes its URL, and the audience of its tokens.
	Gateway = "nave-gateway"

	// ViewAccount is the ServiceAccount whose tokens stand for a namespace's viewers. It has no rights in Kubernetes.
	ViewAccount = "nave-view"
	// ExecAccount is the same for those who may enter its pods.
	ExecAccount = "nave-exec"

	// TokenHeader carries a token past the API server's proxy, which drops Authorization.
	TokenHeader = "X-Nave-Token"
	// GatewayHeader is on every answer of the gateway's own, to tell it from one of whatever stands in front.
	GatewayHeader = "X-Nave-Gateway"
	// Protocol is the WebSocket's subprotocol.
	Protocol = "nave.v1"
	// TokenProtocol is followed by the token in a second one that a browser offers, since it can set no header.
	TokenProtocol = "nave.token."

	// ShortestLife is the least that Kubernetes issues a token for.
	ShortestLife = 10 * time.Minute
)

// Scope returns the namespace whose tokens are good for the resources of a namespace. For a ClusterBundle it is nave's own.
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

// Mint asks the hub for a ServiceAccount's token. That the hub grants it is all the permission there is. Without an
// audience, the token is for the API server.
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
