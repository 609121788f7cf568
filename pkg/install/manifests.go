// Package install puts nave's own objects on a hub or a spoke, from the manifests under config/.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/config"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
)

// Manifests are objects to apply from first to last.
type Manifests []*unstructured.Unstructured

// Hub returns what a hub needs. With no image, it leaves out the Deployment.
func Hub(image string) Manifests {
	manifests := load("system/namespace.yaml", "crd/*.yaml",
		"hub/mailbox-role.yaml", "hub/user-roles.yaml", "hub/approvals.yaml", "hub/rbac.yaml", "hub/gateway.yaml", "hub/profiles.yaml",
		"hub/milestones.yaml", "hub/dns.yaml")
	return manifests.withDeployment("hub/deployment.yaml", image)
}

// Spoke returns what a spoke needs. With no image, it leaves out the Deployment.
func Spoke(enrolment enrol.Enrolment, image string) Manifests {
	manifests := load("system/namespace.yaml", "system/default.yaml", "crd/nave.dev_assignments.yaml", "spoke/tenancy.yaml", "spoke/rbac.yaml")
	return manifests.with(enrolment.Secret()).withDeployment("spoke/deployment.yaml", image)
}

// Enrolment returns what a spoke needs in addition to the Helm chart.
func Enrolment(enrolment enrol.Enrolment) Manifests {
	return load("system/namespace.yaml", "system/default.yaml").with(enrolment.Secret())
}

// Print writes the manifests for `kubectl apply -f`.
func (m Manifests) Print(out io.Writer) error {
	for _, manifest := range m {
		if _, err := fmt.Fprintf(out, "---\n%s", must(yaml.Marshal(manifest.Object))); err != nil {
			return err
		}
	}
	return nil
}

// must is for work on the manifests that are built into nave. Only a broken build can make that fail, and a test loads them all.
func must[T any](value T, err error) T {
	utilruntime.Must(err)
	return value
}

// load reads the embedded files that match the patterns.
func load(patterns ...string) (manifests Manifests) {
	for _, pattern := range patterns {
		files := config.Install
		if strings.HasPrefix(pattern, "crd/") {
			files = config.CRDs
		}
		for _, path := range must(fs.Glob(files, pattern)) {
			manifests = append(manifests, decode(must(files.ReadFile(path)))...)
		}
	}
	return manifests
}

func decode(content []byte) (manifests Manifests) {
	for documents := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(object)
		if errors.Is(err, io.EOF) {
			return manifests
		}
		utilruntime.Must(err)
		if len(object.Object) > 0 {
			manifests = manifests.with(object)
		}
	}
}

func (m Manifests) with(object client.Object) Manifests {
	return append(m, must(kube.Manifest(object)))
}

func (m Manifests) withDeployment(path, image string) Manifests {
	if image == "" {
		return m
	}
	var deployment appsv1.Deployment
	utilruntime.Must(yaml.UnmarshalStrict(must(config.Install.ReadFile(path)), &deployment))
	deployment.Spec.Template.Spec.Containers[0].Image = image
	return m.with(&deployment)
}
