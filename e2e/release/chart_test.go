//go:build kind

package release_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
)

// objectsOf returns the objects of a manifest by name, without what only Helm or only `nave join` has to have.
func objectsOf(t *testing.T, manifest string) map[string]*unstructured.Unstructured {
	objects, documents := map[string]*unstructured.Unstructured{}, yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		object := &unstructured.Unstructured{}
		err := documents.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		rig.Must(t, err)
		if kind := object.GetKind(); kind == "" || kind == "Namespace" || kind == "Secret" {
			continue
		}
		unstructured.RemoveNestedField(object.Object, "metadata", "labels", "app.kubernetes.io/managed-by")
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations")
		// Go's types write this out, empty.
		unstructured.RemoveNestedField(object.Object, "spec", "strategy")
		objects[kube.Describe(object)] = object
	}
}

func TestTheChartInstallsWhatInitAndJoinDo(t *testing.T) {
	t.Parallel()
	s := system(t, testbed.Hub)
	hub, spoke := install.Hub("nave:"+version), install.Spoke(enrol.Enrolment{}, "nave:"+version)
	for role, manifests := range map[string]install.Manifests{"hub": hub, "spoke": spoke, "both": append(hub, spoke...)} {
		var want strings.Builder
		rig.Must(t, manifests.Print(&want))
		for _, chart := range [][]string{{released(t, chartFile)}, {checkout + "/config", "--set", "image.tag=" + version}} {
			mustHelm(s, append([]string{"lint", "--strict", "--set", "role=" + role}, chart...)...)
			rendered := mustHelm(s, append([]string{"template", "nave", "--set", "role=" + role}, chart...)...)
			rig.Must(t, rig.Equal(objectsOf(t, want.String()), objectsOf(t, rendered)))
		}
	}
}

func TestEachValueOfTheChartReachesTheDeployment(t *testing.T) {
	t.Parallel()
	rendered := mustHelm(system(t, testbed.Hub), "template", "nave", checkout+"/config", "--values", "testdata/values.yaml")
	content, err := objectsOf(t, rendered)["Deployment nave-system/nave-spoke"].MarshalJSON()
	var deployment appsv1.Deployment
	rig.Must(t, err, yaml.UnmarshalStrict(content, &deployment))
	pod := deployment.Spec.Template
	container := pod.Spec.Containers[0]
	rig.Must(t,
		rig.Equal(0, *deployment.Spec.Replicas),
		rig.Equal("registry.example/nave:1.0", container.Image),
		rig.Equal(corev1.PullAlways, container.ImagePullPolicy),
		rig.Equal([]string{"spoke", "--leader-elect=false", "--log-level=debug"}, container.Args),
		rig.Equal([]corev1.EnvVar{{Name: "HTTPS_PROXY", Value: "http://proxy.example"}}, container.Env),
		rig.Equal("50m 1Gi", container.Resources.Requests.Cpu().String()+" "+container.Resources.Limits.Memory().String()),
		rig.Equal("pull", pod.Spec.ImagePullSecrets[0].Name),
		rig.Equal("true", pod.Annotations["scrape"]),
		rig.Equal("system", pod.Spec.NodeSelector["pool"]),
		rig.Equal("dedicated", pod.Spec.Tolerations[0].Key),
		rig.Equal("zone", pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey),
		rig.Equal("rack", pod.Spec.TopologySpreadConstraints[0].TopologyKey),
		rig.Equal("high", pod.Spec.PriorityClassName))
}

func TestTheChartNamesAMistake(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ namespace, values, want string }{
		{"nave-system", "image.tag=v1", "set role to hub, spoke or both"},
		{"nave-system", "role=agent", "/role"},
		{"nave-system", "role=hub,hub.replica=2", "replica"},
		{"default", "role=hub", "--namespace nave-system"},
	} {
		_, err := tryHelm(system(t, testbed.Hub).In(c.namespace), "template", "nave", checkout+"/config", "--set", c.values)
		_, cause, _ := strings.Cut(err.Error(), "exit status")
		rig.Must(t, rig.Mentions(cause, c.want))
	}
}
