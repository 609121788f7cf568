package work_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// matches checks the whole of a command's output, in which any run of spaces counts as one.
func matches(out, pattern string) error {
	squeezed := regexp.MustCompile(` +`).ReplaceAllString(out, " ")
	return rig.Expect(regexp.MustCompile(`^`+pattern+`$`).MatchString(squeezed), "want %s, got\n%s", pattern, out)
}

// rows sorts the rows of a table, since clusters answer in any order.
func rows(out string) string {
	lines := slices.Collect(strings.Lines(out))
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func TestGetShowsAnyKindOfEveryClusterWithTheServersColumns(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:1")), flow.Component("db", flow.Pods("db:1")))))
	s.AwaitReady("app/shop")
	kettle := rig.Operator{Group: s.Namespace + ".example", Kind: "Kettle", Plural: "kettles"}
	kettle.Install(s, us)
	rig.Eventually(t, func() error { return s.On(us).TryApply(kettle.Manifest("tea")) })
	get := func(args ...string) string { return rows(s.Nave(append([]string{"get"}, args...)...)) }
	fails := func(args ...string) error {
		_, err := s.TryNave("", append([]string{"get"}, args...)...)
		return err
	}
	rig.Must(t,
		matches(get("deploy", "shop-web"), `CLUSTER NAME READY UP-TO-DATE AVAILABLE AGE\nspoke-1 shop-web 1/1 .*\nspoke-2 shop-web 1/1 .*\n`),
		matches(get("deployments.apps/shop-db", "-o", "wide", "--cluster", us), `CLUSTER NAME .* IMAGES SELECTOR\nspoke-2 shop-db .* db:1 .*\n`),
		matches(get("pods", "-l", "nave.dev/component=db", "--cluster-selector", "tier=prod", "-o", "custom-columns=IMAGE:..containers[*].image"), `CLUSTER IMAGE\nspoke-2 db:1\n`),
		matches(get("Deployment", "-A", "--field-selector", "metadata.name=shop-db,metadata.namespace="+s.Namespace, "--cluster", eu), `CLUSTER NAMESPACE NAME .*\nspoke-1 `+s.Namespace+` shop-db .*\n`),
		matches(get("kettles."+kettle.Group, "-o", "name"), `spoke-2 kettle.`+kettle.Group+`/tea\n`),
		rig.Mentions(get("all,deploy,po", "--cluster", eu), "pod/shop-web-", "deployment.apps/shop-db", "replicaset.apps/"),
		rig.Mentions(get("nodes"), "spoke-1 ", "spoke-2 ", "VERSION"),
		rig.Fails(fails("pots"), `no cluster has the kind "pots"`), rig.Fails(fails("deploy/none"), "no cluster has deploy/none"),
		rig.Fails(fails("pods", "--cluster-selector", "tier=none"), "matches"), rig.Fails(fails("pods", "-o", "csv"), "use wide"),
		rig.Fails(fails("pods", "-o", "custom-columns=NAME"), "is not HEADING:PATH"),
		rig.Fails(fails("pods", "--field-selector", "spec.colour=red"), "field label not supported"),
		rig.Fails(fails("secrets"), "reading Secrets"), rig.Fails(fails("nodes", s.Grant("view", s.Namespace)), "nave-fleet-viewer"))

	var list appsv1.DeploymentList
	rig.Must(t, json.Unmarshal([]byte(s.Nave("get", "deploy", "shop-db", "-o", "json", s.Grant("view", s.Namespace))), &list), rig.Equal(2, len(list.Items)))
	rig.Must(t, rig.Mentions(list.Items[0].Annotations["nave.dev/cluster"]+list.Items[1].Annotations["nave.dev/cluster"], eu, us))
}

func TestGetNamesADeadClusterAndAWatchGoesOnWhenItReturns(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitReady("app/shop")
	watching := s.StartNave("get", "configmaps", "-w")
	watching.AwaitLine(us, "kube-root-ca.crt")
	s.On(us).Kubectl("create", "configmap", "before")
	watching.AwaitLine(us, "before")

	back := s.Silence(us)
	listed, err := s.TryNave("", "get", "pods")
	rig.Must(t, rig.Fails(err, "warning: "+us+": the cluster is not Ready", "incomplete for "+us), matches(listed, `CLUSTER .*\nspoke-1 shop-web-.*\n`))
	watching.AwaitLine("warning: " + us)
	s.On(us).Kubectl("create", "configmap", "meanwhile")
	back()
	watching.AwaitLine(us, "meanwhile")

	s.Stop(testbed.Hub)()
	s.On(eu).Kubectl("create", "configmap", "after")
	watching.AwaitLine(eu, "after")
}

func TestGetNamesAClusterWhoseAggregatedAPIIsDown(t *testing.T) {
	s := fleet.Scene(t)
	broken := flow.Object("apiregistration.k8s.io/v1", "APIService", "v1.broken.example",
		"spec: {group: broken.example, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: none}}")
	s.On(us).Apply(broken)
	defer s.On(us).Kubectl("delete", "apiservice", "v1.broken.example")
	rig.Eventually(t, func() error {
		_, err := s.TryNave("", "get", "widgets.broken.example")
		return rig.Fails(err, us+": whether it has widgets.broken.example is not known", "incomplete for "+us)
	})
	_, elsewhere := s.TryNave("", "get", "widgets.other.example")
	rig.Must(t, rig.Fails(elsewhere, "no cluster has the kind"), rig.Mentions(s.Nave("get", "nodes"), us))
}

// happen records a warning about an object.
func happen(s rig.Scene, apiVersion, kind, name, message string) {
	s.T.Helper()
	rig.Must(s.T, s.Client().Create(s.T.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, GenerateName: "test-"}, Type: corev1.EventTypeWarning, Reason: "Played", Message: message,
		InvolvedObject: corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: s.Namespace, Name: name}, LastTimestamp: metav1.Now(),
	}))
}

func TestEventsMergeThoseOfAResourceItsObjectsAndItsPods(t *testing.T) {
	t.Parallel()
	s, pod := withShop(t)
	spoke, replicaSet := s.On(eu), pod[:strings.LastIndex(pod, "-")]
	spoke.Kubectl("run", "foreign", "--image=foreign:1")
	happen(s, "nave.dev/v1alpha1", "App", "shop", "of the App")
	happen(s, "nave.dev/v1alpha1", "App", "other", "unrelated")
	happen(spoke, "v1", "Pod", pod, "of the pod\x1b[2J")
	happen(spoke, "v1", "Pod", replicaSet+"-gone1", "of a pod that is gone")
	happen(spoke, "v1", "Pod", "foreign", "unrelated")
	as := s.Grant("view", s.Namespace)
	rig.Eventually(t, func() error {
		return rig.Mentions(s.Nave("events", "app/shop", as), "deployment/shop-web", "ScalingReplicaSet", "replicaset/"+replicaSet, "SuccessfulCreate")
	})
	warnings := regexp.MustCompile(`(?m)^\w+ +`).ReplaceAllString(s.Nave("events", "app/shop", "--warnings", as), "")
	rig.Must(t, matches(rows(warnings), `\(hub\) Warning Played app/shop of the App\nSEEN .*\n(spoke-1 Warning Played pod/\S+ (of the pod\\x1b\[2J|of a pod that is gone)\n){2}`))
}

func TestPodsAreNarrowedByLabelAndImageAndIncludeAnOperators(t *testing.T) {
	t.Parallel()
	s, web := withShop(t)
	spoke := s.On(eu)
	database, set := rig.Operator{Group: s.Namespace + ".example", Kind: "Database", Plural: "databases"}, rig.Operator{Group: s.Namespace + ".example", Kind: "PodSet", Plural: "podsets"}
	const containers = "containers: [{name: main, image: 'registry.example/postgres:17'}]"
	database.Install(s, eu)
	set.Install(s, eu)
	s.Apply(flow.Resource("Bundle", "orders", "placement: "+flow.On(eu), flow.List("manifests", database.Manifest("orders"),
		flow.Object("batch/v1", "CronJob", "backup", "spec: {suspend: true, schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, "+containers+"}}}}}"))))
	ownedBy := func(name string, owner client.Object) string {
		kind := owner.GetObjectKind().GroupVersionKind()
		return fmt.Sprintf("%s, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]", name, kind.GroupVersion(), kind.Kind, owner.GetName(), owner.GetUID())
	}
	orders := database.Await(spoke, "orders")
	rig.Eventually(t, func() error {
		return spoke.TryApply(flow.Documents(set.Manifest(ownedBy("members", orders)), set.Manifest("strangers")))
	})
	spoke.Apply(flow.Documents(
		flow.Object("v1", "Pod", ownedBy("member", set.Await(spoke, "members")), "spec: {"+containers+"}"),
		flow.Object("v1", "Pod", ownedBy("stranger", set.Await(spoke, "strangers")), "spec: {"+containers+"}"),
		flow.Object("batch/v1", "Job", ownedBy("podless", set.Await(spoke, "members")), "spec: {parallelism: 0, template: {spec: {restartPolicy: Never, "+containers+"}}}"),
		flow.Object("apps/v1", "Deployment", ownedBy("pooler", orders),
			"spec: {selector: {matchLabels: {role: pooler}}, template: {metadata: {labels: {role: pooler}}, spec: {"+containers+"}}}")))
	happen(spoke, set.Group+"/v1", "PodSet", "members", "of an object in between")
	happen(spoke, "batch/v1", "Job", "podless", "of a workload that no pod leads to")

	const heading, member, pooler = `CLUSTER POD .*\n`, `spoke-1 member bundle/orders .*\n`, `spoke-1 pooler-\S+ bundle/orders .*\n`
	rig.Eventually(t, func() error {
		return errors.Join(matches(s.Nave("pods", "bundle/orders"), heading+member+pooler),
			matches(s.Nave("pods", "-o", "wide", "app/shop"), `CLUSTER POD .* NODE IP IMAGES\nspoke-1 `+web+` .* \d+\.\d+\.\d+\.\d+ web:1\n`))
	})
	_, entering := s.TryNave("", "exec", "bundle/orders", "--pod", "member", "--", "id")
	rig.Must(t, matches(s.Nave("pods", "--image", "postgres:17"), heading+member+pooler), matches(s.Nave("pods", "-l", "role in (pooler)"), heading+pooler),
		rig.Fails(entering, reached), rig.Mentions(s.Nave("events", "bundle/orders"), "podset/members", "job/podless", "deployment/pooler"))
}
