// Package install puts nave's own objects on a hub or a spoke, from the manifests under config/.
package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/config"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
)

// Manifests are objects to apply from first to last.
type Manifests []client.Object

// Hub returns what a hub needs. With no image, it leaves out the Deployment.
func Hub(image string) (Manifests, error) {
	manifests, err := load("system/namespace.yaml", "crd/*.yaml",
		"hub/mailbox-role.yaml", "hub/user-roles.yaml", "hub/rbac.yaml", "hub/gateway.yaml", "hub/profiles.yaml")
	if err != nil {
		return nil, err
	}
	return manifests.withDeployment("hub/deployment.yaml", image)
}

// Spoke returns what a spoke needs. With no image, it leaves out the Deployment.
func Spoke(enrolment enrol.Enrolment, image string) (Manifests, error) {
	manifests, err := load("system/namespace.yaml", "system/default.yaml", "crd/nave.dev_assignments.yaml", "spoke/tenancy.yaml", "spoke/rbac.yaml")
	if err != nil {
		return nil, err
	}
	return append(manifests, enrolment.Secret()).withDeployment("spoke/deployment.yaml", image)
}

// Enrolment returns what a spoke needs in addition to the Helm chart.
func Enrolment(enrolment enrol.Enrolment) (Manifests, error) {
	manifests, err := load("system/namespace.yaml", "system/default.yaml")
	return append(manifests, enrolment.Secret()), err
}

// Print writes the manifests for `kubectl apply -f`.
func (m Manifests) Print(out io.Writer) error {
	for _, object := range m {
		manifest, err := kube.Manifest(object)
		if err != nil {
			return err
		}
		document, err := yaml.Marshal(manifest.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}

// load reads the embedded files that match the patterns.
func load(patterns ...string) (manifests Manifests, err error) {
	for _, pattern := range patterns {
		files := config.Install
		if strings.HasPrefix(pattern, "crd/") {
			files = config.CRDs
		}
		// The patterns are constants, and valid.
		paths, _ := fs.Glob(files, pattern)
		for _, path := range paths {
			objects, err := decodeFile(files, path)
			if err != nil {
				return nil, fmt.Errorf("read the manifest %s: %w", path, err)
			}
			manifests = append(manifests, objects...)
		}
	}
	return manifests, nil
}

func decodeFile(files fs.FS, path string) (objects Manifests, err error) {
	content, err := fs.ReadFile(files, path)
	for documents := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); err == nil; {
		object := &unstructured.Unstructured{}
		err = documents.Decode(object)
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
	if errors.Is(err, io.EOF) {
		return objects, nil
	}
	return nil, err
}

func (m Manifests) withDeployment(path, image string) (Manifests, error) {
	if image == "" {
		return m, nil
	}
	var deployment appsv1.Deployment
	content, err := fs.ReadFile(config.Install, path)
	if err := cmp.Or(err, yaml.UnmarshalStrict(content, &deployment)); err != nil {
		return nil, fmt.Errorf("read the manifest %s: %w", path, err)
	}
	deployment.Spec.Template.Spec.Containers[0].Image = image
	return append(m, &deployment), nil
}
