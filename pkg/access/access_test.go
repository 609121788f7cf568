package access_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"nave.dev/nave/pkg/access"
)

// callers are named by the letters that the cases use. b holds edit for ClusterBundles.
var callers = map[rune]access.Caller{
	'v': {Role: access.View, Namespace: "shop"}, 'e': {Role: access.Edit, Namespace: "shop"}, 'b': {Role: access.Edit},
	'F': {Role: access.FleetViewer}, 'A': {Role: access.FleetAdmin}, '?': {Role: "later"}, '0': {},
}

func parse(t interface{ Context() context.Context }, line string) access.Request {
	method, target, _ := strings.Cut(line, " ")
	target, upgrade := strings.CutSuffix(target, " upgrade")
	request := httptest.NewRequestWithContext(t.Context(), method, target, nil)
	if upgrade {
		request.Header.Set("Upgrade", "websocket")
	}
	return access.Parse(request)
}

func TestEachRoleGetsJustItsRequests(t *testing.T) {
	const shop, other = "/api/v1/namespaces/shop", "/api/v1/namespaces/other"
	for line, allowed := range map[string]string{
		"GET /api":                            "vebFA",
		"GET /apis/apps/v1":                   "vebFA",
		"GET /openapi/v3/apis/apps/v1?hash=1": "vebFA",
		"GET /version":                        "vebFA",
		"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews": "vebFA",
		"POST /apis/authorization.k8s.io/v1/subjectaccessreviews":     "A",
		"POST /version":                  "A",
		"GET /":                          "A",
		"GET /metrics":                   "A",
		"GET /logs/kube-apiserver.log":   "A",
		"GET /debug/pprof/heap":          "A",
		"GET /openapi/../logs/audit.log": "A",

		"GET " + shop:                                            "veFA",
		"GET " + shop + "/pods?watch=1":                          "veFA",
		"GET " + shop + "/pods/web/log?follow=true":              "veFA",
		"GET /apis/apps/v1/namespaces/shop/deployments/scale":    "veFA",
		"GET /apis/vault.example/v1/namespaces/shop/secrets":     "veFA",
		"GET " + other + "/pods":                                 "FA",
		"GET /api/v1/pods?fieldSelector=metadata.namespace=shop": "FA",
		"GET /api/v1/namespaces":                                 "FA",
		"GET /api/v1/nodes/one":                                  "FA",

		"GET /apis/nave.dev/v1alpha1/assignments":                    "A",
		"POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews": "A",
		"GET " + shop + "/secrets":                                   "A",
		"HEAD " + shop + "/secrets/key":                              "A",
		"GET " + shop + "/%73ecrets":                                 "A",
		"GET " + shop + "/secrets/":                                  "A",
		"GET " + shop + "//secrets":                                  "A",
		"GET " + shop + "/pods/../secrets":                           "A",
		"GET " + shop + "/pods/%2e%2e/secrets":                       "A",
		"GET /api/v1/watch/namespaces/shop/secrets":                  "A",
		"GET /api/v1/secrets?watch=true":                             "A",
		"GET " + shop + "/pods/web/proxy/admin":                      "A",
		"GET " + shop + "/services/web:80/proxy":                     "A",
		"GET /api/v1/nodes/one/proxy/pods":                           "A",
		"GET /api/v1/proxy/namespaces/shop/pods/web":                 "A",
		"GET " + shop + "/pods?watch=1 upgrade":                      "A",
		"GET /apis/subresources.kubevirt.io/v1/namespaces/shop/virtualmachineinstances/vm/console": "A",

		"GET " + shop + "/pods/web/exec upgrade":         "ebA",
		"GET " + shop + "/pods/web/exec":                 "ebA",
		"POST " + shop + "/pods/web/attach upgrade":      "ebA",
		"POST " + shop + "/pods/web/portforward upgrade": "ebA",
		"POST " + other + "/pods/web/exec upgrade":       "bA",
		"POST " + shop + "/pods/web/exec/../../db/exec":  "A",

		"POST " + shop + "/pods":                            "A",
		"POST " + shop + "/pods?dryRun=All":                 "A",
		"DELETE " + shop + "/pods/web":                      "A",
		"POST " + shop + "/pods/web/eviction":               "A",
		"PATCH " + shop + "/pods/web/ephemeralcontainers":   "A",
		"POST " + shop + "/serviceaccounts/default/token":   "A",
		"DELETE /api/v1/watch/namespaces/shop/configmaps/a": "A",
	} {
		for letter, caller := range callers {
			if err := caller.Permit(parse(t, line), access.LevelAdmin); (err == nil) != strings.ContainsRune(allowed, letter) {
				t.Errorf("%s as %+v: got %v", line, caller, err)
			}
		}
	}
}

func TestTheOwnersLevelOnlyTakesAwayAndViewLeavesWhatAFleetViewerGets(t *testing.T) {
	words := []string{"api", "apis", "v1", "watch", "namespaces", "shop", "other", "pods", "secrets", "web", "exec", "log", "proxy", "..", ""}
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"GET", "POST", "DELETE"}).Draw(t, "method") + " " +
			rapid.SampledFrom([]string{"/", "/api/v1/", "/api/v1/namespaces/shop/", "/api/v1/namespaces/shop/pods/web/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 4).Draw(t, "path"), "/")
		request := parse(t, line)
		viewerMay := callers['F'].Permit(request, access.LevelAdmin) == nil
		for _, caller := range callers {
			may := func(level access.Level) bool { return caller.Permit(request, level) == nil }
			if may(access.LevelOff) || may(access.LevelView) != (may(access.LevelAdmin) && viewerMay) {
				t.Fatalf("%s as %+v: admin %t, view %t, off %t", line, caller, may(access.LevelAdmin), may(access.LevelView), may(access.LevelOff))
			}
		}
	})
}

func TestAReviewIsReadInEitherEncodingAndLeftWhole(t *testing.T) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Namespace: "shop", Resource: "pods", Subresource: "exec"},
	}}
	for _, media := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), media)
		body := []byte(runtime.EncodeOrDie(scheme.Codecs.EncoderForVersion(info.Serializer, authorizationv1.SchemeGroupVersion), review))
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", bytes.NewReader(body))
		asked, isReview := access.Reviewed(request)
		left, _ := io.ReadAll(request.Body)
		if !isReview || !asked.Enters() || asked.Namespace != "shop" || !bytes.Equal(body, left) {
			t.Errorf("%s: got %+v, %t, and %d of %d bytes", media, asked, isReview, len(left), len(body))
		}
	}
}
