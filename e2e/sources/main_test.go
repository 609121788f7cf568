// Package sources_test runs bundles from charts and Git, and content with variables, on real API servers with simulated nodes.
package sources_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
)

const (
	eu = "spoke-1"
	us = "spoke-2"

	password = "s3cr3t-pw"
)

var (
	fleet rig.Fleet
	// allowed has the servers that the hub lets tenants name, one for each test that needs one.
	allowed = make(chan *origin.Server, 12)
)

func TestMain(m *testing.M) {
	var args []string
	for range cap(allowed) {
		server, err := origin.Start(origin.Options{TLS: true, Password: password})
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		allowed <- server
		args = append(args, "--allowed-urls", server.URL+","+server.Registry())
	}
	rig.Main(m, rig.Brisk(2, args...), &fleet)
	for len(allowed) > 0 {
		(<-allowed).Close()
	}
}

// scene returns a test's namespace, and an allowed server whose login is in the Secret login there.
func scene(t *testing.T) (rig.Scene, *origin.Server) {
	t.Helper()
	s, server := fleet.Scene(t), <-allowed
	t.Cleanup(func() {
		server.Reset()
		allowed <- server
	})
	s.Apply(login(server))
	return s, server
}

func login(server *origin.Server) string {
	return flow.Object("v1", "Secret", "login", fmt.Sprintf("stringData: {username: %s, password: %s, ca.crt: %q}", origin.User, password, server.Authority()))
}

// open returns a server that needs no login, and that the hub does not allow tenants.
func open(t *testing.T) *origin.Server {
	t.Helper()
	server, err := origin.Start(origin.Options{})
	rig.Must(t, err)
	t.Cleanup(server.Close)
	return server
}

func helm(repository, version string, more ...string) string {
	return "source: " + flow.Map(append(more, "helm: {repository: '"+repository+"', chart: web, version: '"+version+"'}")...)
}

func git(server *origin.Server, path string, more ...string) string {
	return "source: " + flow.Map(append(more, "git: {url: '"+server.GitURL()+"', path: "+path+"}")...)
}

const withLogin = "secretName: login"

func bundle(name string, spec ...string) string {
	return flow.Resource("Bundle", name, append(spec, "placement: {}")...)
}

// applyClusterBundle applies the test's one ClusterBundle, and returns it as KIND/NAME.
func applyClusterBundle(s rig.Scene, spec ...string) string {
	s.T.Helper()
	s.Apply(flow.Resource("ClusterBundle", s.Namespace, append(spec, "placement: {}")...))
	s.T.Cleanup(func() {
		object := &v1alpha1.ClusterBundle{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
		rig.Must(s.T, client.IgnoreNotFound(s.Client().Delete(context.WithoutCancel(s.T.Context()), object)))
	})
	return "clusterbundle/" + s.Namespace
}

func commit(s rig.Scene, server *origin.Server, files ...origin.Files) string {
	s.T.Helper()
	hash, err := server.Commit(files...)
	rig.Must(s.T, err)
	return hash
}

func configMap(name, value string) string {
	return flow.Object("v1", "ConfigMap", name, "data: {key: '"+value+"'}") + "\n"
}

// web returns a chart whose ConfigMap web holds its version and then a template's text.
func web(version, text string) origin.Chart {
	return origin.Chart{Name: "web", Version: version, Files: origin.Files{"templates/web.yaml": configMap("web", "{{ .Chart.Version }}"+text)}}
}

func awaitValue(s rig.Scene, cluster, name, value string) {
	s.T.Helper()
	rig.Await(s.On(cluster), name, func(c *corev1.ConfigMap) error { return rig.Equal(value, c.Data["key"]) })
}

func wantValue(s rig.Scene, cluster, name, value string) {
	s.T.Helper()
	rig.Must(s.T, rig.Equal(value, rig.Get[corev1.ConfigMap](s.On(cluster), name).Data["key"]))
}

// setVar sets the var that is named as the test's namespace, to JSON.
func setVar(s rig.Scene, cluster, value string) {
	s.T.Helper()
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s.In(""), cluster), fmt.Sprintf(`{"spec":{"vars":{%q:%s}}}`, s.Namespace, value))
}

// variable is the one that setVar sets.
func variable(s rig.Scene, fallback string) string {
	return "${nave.var." + s.Namespace + fallback + "}"
}

func sourceOf(s rig.Scene, name string) v1alpha1.SourceStatus {
	s.T.Helper()
	return *rig.Get[v1alpha1.Bundle](s, name).Status.Source
}
