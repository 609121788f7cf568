// Package install puts nave's own objects on a hub or a spoke, from the manifests under config/.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/config"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
)

// Manifests are objects in the order in which they are to be applied.
type Manifests []client.Object

// Hub returns what a hub needs. With no image, it leaves out the Deployment.
func Hub(image string) (Manifests, error) {
	var l loader
	l.read(config.Install, "system/namespace.yaml")
	l.read(config.CRDs, "crd/*.yaml")
	l.read(config.Install, "hub/mailbox-role.yaml")
	l.read(config.Install, "hub/user-roles.yaml")
	l.read(config.Install, "hub/rbac.yaml")
	l.read(config.Install, "hub/gateway.yaml")
	l.read(config.Install, "hub/profiles.yaml")
	l.deployment("hub/deployment.yaml", image)
	return l.manifests, l.err
}

// Spoke returns what a spoke needs. With no image, it leaves out the Deployment.
func Spoke(enrolment enrol.Enrolment, image string) (Manifests, error) {
	var l loader
	l.read(config.Install, "system/namespace.yaml")
	l.read(config.Install, "system/default.yaml")
	l.read(config.CRDs, "crd/nave.dev_assignments.yaml")
	l.read(config.Install, "spoke/tenancy.yaml")
	l.read(config.Install, "spoke/rbac.yaml")
	l.manifests = append(l.manifests, enrolment.Secret())
	l.deployment("spoke/deployment.yaml", image)
	return l.manifests, l.err
}

// Enrolment returns what a spoke needs beside the Helm chart.
func Enrolment(enrolment enrol.Enrolment) (Manifests, error) {
	var l loader
	l.read(config.Install, "system/namespace.yaml")
	l.read(config.Install, "system/default.yaml")
	return append(l.manifests, enrolment.Secret()), l.err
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

// loader gathers manifests, so that a list of them reads as a list.
type loader struct {
	manifests Manifests
	err       error
}

func (l *loader) read(files fs.FS, pattern string) {
	paths, err := fs.Glob(files, pattern)
	l.err = errors.Join(l.err, err)
	for _, path := range paths {
		if err := l.decode(files, path); err != nil {
			l.err = errors.Join(l.err, fmt.Errorf("read the manifest %s: %w", path, err))
		}
	}
}

func (l *loader) decode(files fs.FS, path string) error {
	content, err := fs.ReadFile(files, path)
	if err != nil {
		return err
	}
	documents := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	for {
		object := &unstructured.Unstructured{}
		switch err := documents.Decode(object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(object.Object) > 0:
			l.manifests = append(l.manifests, object)
		}
	}
}

func (l *loader) deployment(path, image string) {
	if image == "" {
		return
	}
	var deployment appsv1.Deployment
	content, err := fs.ReadFile(config.Install, path)
	if err == nil {
		err = yaml.UnmarshalStrict(content, &deployment)
	}
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("read the manifest %s: %w", path, err))
		return
	}
	deployment.Spec.Template.Spec.Containers[0].Image = image
	l.manifests = append(l.manifests, &deployment)
}
