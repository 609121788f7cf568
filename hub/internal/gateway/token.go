package gateway

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/tunnel"
)

// Each call costs the API server one review, whoever makes it. The burst lets a large fleet reconnect at once.
const (
	reviewsASecond = 200
	reviewBurst    = 2000
)

// bearer is whom a token stands for.
type bearer struct {
	account string
	// id is the token's own. The hub's audit log has it beside the user who asked for the token.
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

// permit says who may use one path.
type permit struct {
	namespace string
	accounts  []string
	// linkAudience is the narrower audience that is good here, if there is one.
	linkAudience string
}

// authorize answers the request itself if it reports false.
func (g *gateway) authorize(w http.ResponseWriter, r *http.Request, allowed permit) (bearer, bool) {
	refuse := func(code int, message string) (bearer, bool) {
		http.Error(w, message, code)
		return bearer{}, false
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: tunnel.TokenOf(r), Audiences: []string{tunnel.Gateway}}}
	if allowed.linkAudience != "" {
		review.Spec.Audiences = append(review.Spec.Audiences, allowed.linkAudience)
	}
	token := review.Spec.Token
	if token == "" {
		return refuse(http.StatusUnauthorized, "the call has no token")
	}
	if !g.reviews.Allow() {
		return refuse(http.StatusTooManyRequests, "the gateway has too many new calls; try again")
	}
	if err := g.hub.Create(r.Context(), review); err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot review a caller's token")
		return refuse(http.StatusServiceUnavailable, "the hub's API server did not review the token")
	}
	status := review.Status
	b := bearer{link: !slices.Contains(status.Audiences, tunnel.Gateway), expires: expiryOf(token)}
	// The API server allows a minute beyond a token's end, and remembers its verdicts.
	if !status.Authenticated || !b.expires.After(time.Now()) || (b.link && !slices.Contains(status.Audiences, allowed.linkAudience)) {
		return refuse(http.StatusUnauthorized, "the token has expired, was revoked, or is not meant for this")
	}
	var inNamespace bool
	b.account, inNamespace = strings.CutPrefix(status.User.Username, "system:serviceaccount:"+allowed.namespace+":")
	if !inNamespace || !slices.Contains(allowed.accounts, b.account) {
		return refuse(http.StatusForbidden, "this takes a token of "+strings.Join(allowed.accounts, " or ")+" in the namespace "+allowed.namespace)
	}
	b.id = strings.Join(status.User.Extra["authentication.kubernetes.io/credential-id"], " ")
	return b, true
}

// expiryOf reads a ServiceAccount's token without verifying it. Any other token has expired.
func expiryOf(token string) time.Time {
	var claims struct {
		Expires int64 `json:"exp"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims)
	}
	return time.Unix(claims.Expires, 0)
}
