//go:build kind

// Package conformance_test holds nave to the conformance suite of the Multi-Cluster Services API, on two kind clusters.
package conformance_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

var (
	optional = flag.Bool("optional", false, "also run the optional cases")

	fleet rig.Fleet
)

func TestMain(m *testing.M) {
	rig.Main(m, testbed.Options{Provider: testbed.Kind, Spokes: 2, NodeImage: os.Getenv("NAVE_NODE_IMAGE")}, &fleet)
}

func TestTheCasesOfTheMultiClusterServicesAPIPass(t *testing.T) {
	s := fleet.Scene(t)
	standIns := exec.CommandContext(t.Context(), "./stand-in-images")
	standIns.Stderr = os.Stderr
	images, err := standIns.Output()
	rig.Must(t, err)
	expose(s, v1alpha1.ExposeNodePort)
	for _, spoke := range fleet.Spokes() {
		rig.Must(t, fleet.LoadImage(spoke, images))
		for _, definition := range []string{mcs.ServiceExportFullName, mcs.ServiceImportFullName} {
			rig.Await[apiextensionsv1.CustomResourceDefinition](s.On(spoke), definition)
		}
		openNamespaces(s.On(spoke))
	}
	suite := build(t, "suite", "test", "-c")
	t.Run("required", func(t *testing.T) { runSuite(t, suite, "Required") })
	if !*optional {
		return
	}
	coredns := build(t, "coredns", "build")
	for _, spoke := range fleet.Spokes() {
		image, err := fleet.LoadProgram(spoke, coredns)
		rig.Must(t, err)
		serveClusterSet(s.On(spoke).In("kube-system"), image)
	}
	t.Run("optional", func(t *testing.T) { runSuite(t, suite, "Optional && !Headless") })
	expose(s, v1alpha1.ExposePods)
	t.Run("optional and headless", func(t *testing.T) { runSuite(t, suite, "Optional && Headless") })
}

func expose(s rig.Scene, mode v1alpha1.Exposure) {
	for _, spoke := range fleet.Spokes() {
		s.Kubectl("patch", "spokecluster", spoke, "--type=merge", `--patch={"spec":{"network":{"expose":"`+string(mode)+`"}}}`)
	}
}

// openNamespaces plays the spoke's owner, and opens each namespace that the suite makes. It turns plain names off there: the
// suite creates a Service on a cluster that imports one of that name, and a stand-in would be in its way.
func openNamespaces(spoke rig.Scene) {
	ctx, stop := context.WithCancel(context.WithoutCancel(spoke.T.Context()))
	events, err := spoke.Client().Watch(ctx, &corev1.NamespaceList{})
	rig.Must(spoke.T, err)
	var watching sync.WaitGroup
	spoke.T.Cleanup(watching.Wait)
	spoke.T.Cleanup(stop)
	open := kube.MergePatch(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{v1alpha1.LabelTenant: "true", v1alpha1.LabelPlainNames: "false"},
	}})
	watching.Go(func() {
		for event := range events.ResultChan() {
			if namespace, is := event.Object.(*corev1.Namespace); is && event.Type == watch.Added && strings.HasPrefix(namespace.Name, "mcs-conformance-") {
				if err := spoke.Client().Patch(ctx, namespace, open); err != nil {
					spoke.T.Error(err)
				}
			}
		}
	})
}

// serveClusterSet gives a cluster a newer CoreDNS, with the zone clusterset.local, as the manual describes.
func serveClusterSet(system rig.Scene, image string) {
	system.Kubectl("create", "clusterrole", "coredns-imports", "--verb=list,watch", "--resource="+mcs.ServiceImportFullName)
	system.Kubectl("create", "clusterrolebinding", "coredns-imports", "--clusterrole=coredns-imports", "--serviceaccount=kube-system:coredns")
	corefile := ".:53 {\n errors\n health\n ready\n kubernetes cluster.local clusterset.local {\n  multicluster clusterset.local\n  ttl 1\n }\n}\n"
	system.Patch(rig.Get[corev1.ConfigMap](system, "coredns"), string(text.JSON(corev1.ConfigMap{Data: map[string]string{"Corefile": corefile}})))
	// Only root can use the capability to bind port 53, since the program has no file capabilities.
	container := corev1.Container{Name: "coredns", Image: image, SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))}}
	system.Kubectl("patch", "deployment", "coredns", `--patch={"spec":{"template":{"spec":{"containers":[`+string(text.JSON(container))+`]}}}}`)
	system.Kubectl("rollout", "status", "deployment/coredns", "--timeout=3m")
}

// build compiles the module in a folder with a command of go's, and returns the program.
func build(t *testing.T, module string, command ...string) string {
	program := filepath.Join(t.TempDir(), module)
	compiler := exec.CommandContext(t.Context(), "go", append(command, "-o", program)...)
	compiler.Dir, compiler.Stderr, compiler.Env = module, os.Stderr, append(os.Environ(), "CGO_ENABLED=0")
	rig.Must(t, compiler.Run())
	return program
}

func runSuite(t *testing.T, program, labels string) {
	suite := exec.CommandContext(t.Context(), program, "-kubeconfig", fleet.MergedKubeconfig(), "-contexts", strings.Join(fleet.Spokes(), ","),
		"-ginkgo.label-filter", labels, "-ginkgo.fail-on-empty", "-ginkgo.no-color")
	// The suite writes its reports where it runs.
	suite.Dir, suite.Stdout, suite.Stderr = t.TempDir(), os.Stdout, os.Stderr
	rig.Must(t, suite.Run())
}
