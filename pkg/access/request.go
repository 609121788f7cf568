package access

import (
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is a request to an API server, in the terms of RBAC.
type Request struct {
	Verb string
	// Resource is empty for a request such as /version, which has only a Path.
	Group, Resource, Subresource string
	Namespace, Name              string
	Path                         string

	// Upgrade says that the request asks for a WebSocket or SPDY, and Follows that its answer has no end of its own.
	Upgrade, Follows bool
	// Ambiguous says that a server might read the request differently, for example because it cleans the path.
	Ambiguous bool
}

// resolver is the API server's own, so that both read a path alike.
var resolver = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// Parse describes a request whose path is the API server's.
func Parse(r *http.Request) Request {
	info, err := resolver.NewRequestInfo(r)
	follow, _ := strconv.ParseBool(r.URL.Query().Get("follow"))
	return Request{
		Verb: info.Verb, Group: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name, Path: r.URL.Path,
		Upgrade: r.Header.Get("Upgrade") != "", Follows: info.Verb == "watch" || (info.Subresource == "log" && follow),
		// A path may also begin with a verb, which then hides the method.
		Ambiguous: err != nil || (info.Verb == "watch" && r.Method != http.MethodGet) || (r.URL.Path != "/" && path.Clean(r.URL.Path) != strings.TrimSuffix(r.URL.Path, "/")),
	}
}

// Enters reports whether the request runs a command in a pod, attaches to one, or connects to its ports.
func (r Request) Enters() bool {
	return !r.Ambiguous && r.Group == "" && r.Resource == "pods" && slices.Contains([]string{"exec", "attach", "portforward"}, r.Subresource)
}

// aboutSelf reports whether the request only asks who the caller is, or whether the caller may do something.
func (r Request) aboutSelf() bool {
	return r.Verb == "create" && r.Subresource == "" && slices.Contains([]string{
		"selfsubjectaccessreviews.authorization.k8s.io", "selfsubjectreviews.authentication.k8s.io",
	}, r.Resource+"."+r.Group)
}

// Reviewed returns the request that r asks about, if r is a SelfSubjectAccessReview, as `kubectl auth can-i` and k9s send.
// The body of r can still be read afterwards.
func Reviewed(r *http.Request) (asked Request, isReview bool) {
	if r.Method != http.MethodPost || r.Body == nil || r.URL.Path != "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews" {
		return asked, false
	}
	var review authorizationv1.SelfSubjectAccessReview
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(peek(&r.Body), nil, &review)
	switch of, other := review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes; {
	case err == nil && of != nil:
		// Clients also write a subresource as RBAC's rules do.
		resource, subresource, _ := strings.Cut(of.Resource, "/")
		return Request{Verb: of.Verb, Group: of.Group, Resource: resource, Subresource: subresource + of.Subresource, Namespace: of.Namespace, Name: of.Name}, true
	case err == nil && other != nil:
		return Request{Verb: other.Verb, Path: other.Path}, true
	}
	return asked, false
}
