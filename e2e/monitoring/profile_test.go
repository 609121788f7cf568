package monitoring_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha2"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
)

// installProfiles installs SIG-Multicluster's own CRD, with so many of its versions, until remove is called.
func installProfiles(s rig.Scene, versions int) (remove func()) {
	module, err := exec.CommandContext(s.T.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-inventory-api").Output()
	rig.Must(s.T, err)
	content, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "config/crd/bases/multicluster.x-k8s.io_clusterprofiles.yaml"))
	var crd apiextensionsv1.CustomResourceDefinition
	rig.Must(s.T, err, yaml.Unmarshal(content, &crd))
	crd.Spec.Versions = crd.Spec.Versions[:versions]
	rig.Must(s.T, s.Client().Create(s.T.Context(), &crd))
	s.Kubectl("wait", "--for=condition=Established", "crd/"+crd.Name)
	return func() { s.Kubectl("delete", "crd", crd.Name) }
}

func readProfile(s rig.Scene, name string) (profile inventory.ClusterProfile, err error) {
	out, err := s.TryKubectl("", "get", "clusterprofiles.v1alpha1.multicluster.x-k8s.io", name, "-o", "yaml")
	return profile, errors.Join(err, yaml.Unmarshal([]byte(out), &profile))
}

func awaitProfile(s rig.Scene, name string, check func(inventory.ClusterProfile) bool) (profile inventory.ClusterProfile) {
	s.T.Helper()
	rig.Eventually(s.T, func() (err error) {
		profile, err = readProfile(s, name)
		return errors.Join(err, rig.Expect(check(profile), "unexpected profile %+v", profile))
	})
	return profile
}

func healthIs(status metav1.ConditionStatus) func(inventory.ClusterProfile) bool {
	return func(p inventory.ClusterProfile) bool {
		return meta.IsStatusConditionPresentAndEqual(p.Status.Conditions, inventory.ClusterConditionControlPlaneHealthy, status)
	}
}

func TestEachClusterIsPublishedOnceTheHubHasClusterProfiles(t *testing.T) {
	s := fleet.Scene(t).In("nave-system")

	t.Log("A CRD with the first version only, as released before there was a second")
	remove := installProfiles(s, 1)
	awaitProfile(s, eu, healthIs(metav1.ConditionTrue))
	remove()

	defer installProfiles(s, 2)()
	cluster := rig.Get[v1alpha1.SpokeCluster](s, eu)
	profile := awaitProfile(s, eu, healthIs(metav1.ConditionTrue))
	rig.Must(t,
		rig.Equal(inventory.ClusterProfileSpec{DisplayName: eu, ClusterManager: inventory.ClusterManager{Name: "nave"}}, profile.Spec),
		rig.Equal(map[string]string{
			"region": "eu", "tier": "canary", inventory.LabelClusterManagerKey: "nave", inventory.LabelInventoryMemberIDKey: cluster.Status.ClusterID,
		}, profile.Labels),
		rig.Equal([]inventory.Property{{Name: "cluster.clusterset.k8s.io", Value: cluster.Status.ClusterID, LastObservedTime: cluster.CreationTimestamp}}, profile.Status.Properties))
	awaitProfile(s, eu, func(p inventory.ClusterProfile) bool { return strings.HasPrefix(p.Status.Version.Kubernetes, "v1.") })

	t.Log("Labels and health follow the cluster, and what others add stays")
	s.Kubectl("label", "clusterprofile", eu, "theirs=1")
	s.Kubectl("patch", "clusterprofile", eu, "--subresource=status", "--type=merge", "-p",
		`{"status": {"accessProviders": [{"name": "sso", "cluster": {"server": "https://eu.example"}}]}}`)
	s.Kubectl("label", "spoke", eu, "gpu=yes")
	awaitProfile(s, eu, func(p inventory.ClusterProfile) bool { return p.Labels["gpu"] == "yes" })
	s.Kubectl("label", "spoke", eu, "gpu-")
	awaitProfile(s, eu, func(p inventory.ClusterProfile) bool { return p.Labels["gpu"] == "" })
	back := s.Silence(eu)
	awaitProfile(s, eu, healthIs(metav1.ConditionUnknown))
	back()
	profile = awaitProfile(s, eu, healthIs(metav1.ConditionTrue))
	rig.Must(t, rig.Equal("1", profile.Labels["theirs"]), rig.Equal(1, len(profile.Status.AccessProviders)))

	t.Log("A deleted profile comes back; that of another manager is left alone; one goes with its cluster")
	s.Kubectl("delete", "clusterprofile", us, "--wait=false")
	awaitProfile(s, us, healthIs(metav1.ConditionTrue))
	s.Apply(`{apiVersion: multicluster.x-k8s.io/v1alpha2, kind: ClusterProfile, metadata: {name: taken}, spec: {clusterManager: {name: other}}}`)
	start := s.Stop("hub")
	writes := s.Writes()
	start()
	for _, name := range []string{"taken", "brief"} {
		s.Nave("join", name, "--print", "--no-deploy")
	}
	awaitProfile(s, "brief", healthIs(metav1.ConditionUnknown))
	for _, name := range []string{"taken", "brief"} {
		s.Nave("leave", name, "--now")
	}
	rig.Eventually(t, func() error {
		_, err := readProfile(s, "brief")
		return rig.Fails(err, "NotFound")
	})
	needless := slices.DeleteFunc(writes(), func(w rig.Write) bool {
		return w.ObjectRef.Resource != "clusterprofiles" || w.ObjectRef.Name == "brief"
	})
	rig.Must(t, rig.Expect(len(needless) == 0, "a restarted hub wrote %+v", needless))
}
