package apps_test

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// plan is the part of `nave plan -o json` that says what each cluster ends with.
type plan struct {
	Resources []struct {
		Clusters []struct {
			Name, Effect string
			Revision     struct{ To string }
			Replicas     []struct {
				Component string
				To        int32
			}
		}
		Stages []struct{ Clusters []string }
		Diffs  []struct {
			Clusters []string
			Objects  []struct{ Action, Kind, Name, Replaces string }
		}
	}
}

// objectsOn lists what nave has made on a cluster, as KIND/NAME.
func objectsOn(s rig.Scene) []string {
	s.T.Helper()
	return slices.Sorted(strings.FieldsSeq(s.Kubectl("get", "deployments,services,configmaps,secrets", "-l", v1alpha1.LabelOwner,
		"-o", "jsonpath={range .items[*]}{.kind}/{.metadata.name} {end}")))
}

// foretold applies a plan's diffs to the objects that a cluster has.
func (p plan) foretold(cluster string, objects []string) []string {
	for _, diff := range p.Resources[0].Diffs {
		for _, change := range diff.Objects {
			if !slices.Contains(diff.Clusters, cluster) {
				continue
			}
			objects = slices.DeleteFunc(objects, func(object string) bool {
				return object == change.Kind+"/"+change.Replaces || (change.Action == "delete" && object == change.Kind+"/"+change.Name)
			})
			if change.Action == "create" || change.Action == "replace" {
				objects = append(objects, change.Kind+"/"+change.Name)
			}
		}
	}
	return slices.Sorted(slices.Values(objects))
}

func TestWhatPlanPrintedIsWhatThenHappens(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	file := func(password, clusters, replicas string, more ...string) string {
		web := flow.Component("web", "replicas: "+replicas, "service: {ports: [{port: 80}]}", flow.Pods("web:1", "envFrom: [{secretRef: {name: key}}]"))
		return flow.Documents("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: "+password+"}}",
			flow.App("shop", "{replicaMode: Divide, clusters: ["+clusters+"]}", "rollout: {stages: ["+canaryStage+"]}", flow.Components(append(more, web)...)))
	}
	s.Apply(file("first-password", prodA+", "+prodB, "4", flow.Component("cache", "perCluster: true", flow.Pods("cache:1"))))
	before := s.AwaitReady("app/shop")
	changed := file("second-password", canary+", "+prodA, "7")

	page, err := s.TryNave(changed, "plan", "-f", "-")
	rig.Must(t, rig.Fails(err, "exit status 1"), rig.Mentions(page, "gained", "lost", "delete Deployment", "1. canary", "(hidden"))
	printed, _ := s.TryNave(changed, "plan", "-f", "-", "-o", "json")
	for _, password := range []string{"first-password", "second-password"} {
		shown := strings.Contains(page+printed, password) || strings.Contains(page+printed, base64.StdEncoding.EncodeToString([]byte(password)))
		rig.Must(t, rig.Expect(!shown, "the plan shows a Secret's value:\n%s", page))
	}
	var planned plan
	rig.Must(t, json.Unmarshal([]byte(printed), &planned), rig.Equal(before, s.AwaitReady("app/shop")))
	foretold := map[string][]string{}
	for _, spoke := range fleet.Spokes() {
		foretold[spoke] = planned.foretold(spoke, objectsOn(s.On(spoke)))
	}

	s.Apply(changed)
	status := s.AwaitReady("app/shop")
	for i, cluster := range planned.Resources[0].Clusters {
		rig.Eventually(t, func() error { return rig.Equal(foretold[cluster.Name], objectsOn(s.On(cluster.Name))) })
		rig.Must(t, rig.Equal([]string{"gained", "changed", "lost"}[i], cluster.Effect),
			rig.Expect(cluster.Effect == "lost" || cluster.Revision.To == status.Revision, "planned %s, got %s", cluster.Revision.To, status.Revision))
		for _, move := range cluster.Replicas {
			rig.Must(t, rig.Equal(move.To, s.Shares("shop-" + move.Component)[i]))
		}
	}
	page, err = s.TryNave(changed, "plan", "-f", "-")
	rig.Must(t, err, rig.Equal(3, len(planned.Resources[0].Clusters)), rig.Mentions(page, "No changes."))
}

func TestPlanWarnsOfSplitStateAndOfWhatWouldStall(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	for manifest, words := range map[string][]string{
		flow.App("db", "{replicaMode: Divide}", flow.Components(flow.Component("main", "type: StatefulSet", "replicas: 3", flow.Pods("db:1"),
			"storage: [{name: data, mountPath: /data, size: 1Gi}]"))): {"Warning", "main"},
		flow.App("db", flow.On("nowhere"), flow.Components(flow.Component("main", flow.Pods("db:1")))): {"would be Stalled", "NoMatchingCluster"},
	} {
		page, err := s.TryNave(manifest, "plan", "-f", "-")
		rig.Must(t, rig.Fails(err, "exit status 1"), rig.Mentions(page, words...))
	}
	_, err := s.TryNave(flow.App("db", "{}", flow.Components(flow.Component("main", "replicsa: 1", flow.Pods("db:1")))), "plan", "-f", "-")
	rig.Must(t, rig.Fails(err, "exit status 2", "replicsa"), s.Absent("db", &v1alpha1.App{}))
}
