package work_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// withShop returns a scene with an App on the cluster eu, and with a Secret beside it there. pod is the App's.
func withShop(t *testing.T) (s rig.Scene, pod string) {
	t.Helper()
	s = fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(eu), flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitReady("app/shop")
	s.On(eu).Kubectl("create", "secret", "generic", "key", "--from-literal=password=hunter2")
	return s, s.On(eu).Pods(rig.Of("web"))[0].Name
}

// proxied is a running `nave proxy`.
type proxied struct {
	rig.Scene
	kubeconfig string
}

func proxy(s rig.Scene, args ...string) proxied {
	s.T.Helper()
	return proxied{s, strings.TrimPrefix(strings.TrimSpace(s.StartNave(append([]string{"proxy"}, args...)...).AwaitLine("export ")), "export KUBECONFIG=")}
}

// kubectl returns an error that has all that kubectl printed.
func (p proxied) kubectl(args ...string) (string, error) {
	return p.TryKubectl("", append([]string{"--kubeconfig", p.kubeconfig}, args...)...)
}

func (p proxied) prints(words string, args ...string) error {
	out, err := p.kubectl(args...)
	return errors.Join(err, rig.Mentions(out, words))
}

func (p proxied) refuses(words string, args ...string) error {
	_, err := p.kubectl(args...)
	if err := rig.Fails(err, words); err != nil {
		return fmt.Errorf("%v: %w", args, err)
	}
	return nil
}

func (p proxied) config() *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", p.kubeconfig)
	rig.Must(p.T, err)
	config.QPS = -1
	return config
}

// entered is what the API server says when a request to forward a port has got as far as a simulated node.
const entered = "no preferred addresses"

// readsOnly checks what no reader gets, even in a namespace that it may read.
func (p proxied) readsOnly(pod string) error {
	canI, _ := p.kubectl("auth", "can-i", "get", "secrets")
	return errors.Join(
		p.prints(pod, "get", "pods"), p.prints("Events:", "describe", "pod", pod), p.prints("yes", "auth", "can-i", "list", "pods"), rig.Mentions(canI, "no - "),
		p.refuses("reading Secrets", "get", "secret", "key"),
		p.refuses("reading Secrets", "get", "secrets", "--as=admin", "--as-group=system:masters"),
		p.refuses("writing to a spoke", "delete", "pod", pod),
		p.refuses("writing to a spoke", "run", "root", "--image=root:1", "--privileged", "--dry-run=server"),
		p.refuses("the subresource proxy", "get", "--raw", "/api/v1/namespaces/"+p.Namespace+"/pods/"+pod+"/proxy/"),
	)
}

func TestViewReadsOnlyItsNamespaceWhereThatHasWorkAndNoSecret(t *testing.T) {
	t.Parallel()
	s, pod := withShop(t)
	other, _ := withShop(t)
	p := proxy(s, s.Grant("view", s.Namespace))
	elsewhere := strings.Replace(p.config().Host, eu, us, 1)
	rig.Must(t, p.readsOnly(pod), p.prints(eu+"\n", "config", "get-contexts", "-o", "name"),
		p.refuses("entering a pod needs", "exec", pod, "--", "id"),
		p.refuses("entering a pod needs", "attach", pod),
		p.refuses("entering a pod needs", "port-forward", pod, ":80"),
		p.refuses("reading the namespace "+other.Namespace, "get", "pods", "-n", other.Namespace),
		p.refuses("reading the namespace nave-system", "get", "configmaps", "-n", names.SystemNamespace),
		p.refuses("across the cluster", "get", "pods", "-A"),
		p.refuses("across the cluster", "get", "nodes"),
		p.refuses("has no work on "+us, "get", "pods", "--server", elsewhere),
		p.refuses("logged in", "get", "pods", "--token", "guess."+eu))

	s.On(eu).Kubectl("label", "namespace", s.Namespace, "nave.dev/tenant-")
	rig.Eventually(t, func() error { return p.refuses("is not open to nave", "get", "pods") })
	s.On(eu).Kubectl("label", "namespace", s.Namespace, "nave.dev/tenant=true")

	_, asStranger := s.TryNave("", "proxy", "--as=stranger", "--", "true")
	_, onOther := s.TryNave("", "proxy", s.Grant("view", s.Namespace), "--cluster", us, "--", "true")
	rig.Must(t, rig.Fails(asStranger, "lack the role view"), rig.Fails(onOther, "has no work on "+us))
}

func TestEditAlsoEntersItsOwnResourcesPodsAndWritesNothing(t *testing.T) {
	t.Parallel()
	s, pod := withShop(t)
	other, theirs := withShop(t)
	s.Apply(flow.Pool(flow.On(eu), 1, 5, flow.Pods("shell:1")))
	s.AwaitReady("workerpool/shells")
	claimed := open(s, "debug").Status.Pod
	s.AwaitWorkers("shells", counts{Idle: 1, Claimed: 1})
	s.On(eu).Kubectl("run", "foreign", "--image=foreign:1")
	as := s.Grant("edit", s.Namespace)
	// With this, kubectl gets as far as asking to enter a pod of another namespace.
	s.GrantTo(as, "nave-fleet-viewer", "")
	p := proxy(s, as, "--cluster", eu)
	_, forwarded := s.TryNave("", "port-forward", as, "app/shop", ":80")
	_, asAdmin := s.TryNave("", "proxy", as, "--admin", "--", "true")
	rig.Must(t, p.readsOnly(pod), p.prints("yes", "auth", "can-i", "create", "pods", "--subresource=exec"),
		p.refuses(reached, "exec", pod, "--", "id"), p.refuses(entered, "port-forward", pod, ":80"), p.refuses(reached, "exec", claimed, "--", "id"),
		p.refuses("only the pods of its own resources", "exec", "foreign", "--", "id"),
		p.refuses("for Sessions only", "exec", unclaimed(s.On(eu))[0].Name, "--", "id"),
		p.refuses("entering a pod needs", "exec", "-n", other.Namespace, theirs, "--", "id"),
		rig.Fails(forwarded, entered), rig.Fails(asAdmin, "needs its role nave-fleet-admin"))
	s.AwaitEvents("Exec", pod+" on "+eu, "nave-exec, token JTI=")
	s.AwaitEvents("PortForward", pod+" on "+eu)
}

func TestAFleetViewerReadsWholeClustersAndARoleCanBeForOneCluster(t *testing.T) {
	t.Parallel()
	s, pod := withShop(t)
	p := proxy(s, s.Grant("nave-fleet-viewer", ""))
	rig.Must(t, p.readsOnly(pod), p.prints("Allocatable:", "describe", "nodes", "--context", us), p.prints(pod, "get", "pods", "-A"),
		p.refuses("reading Secrets", "get", "secrets", "-A"), p.refuses("entering a pod needs", "exec", pod, "--", "id"),
		p.refuses("the subresource proxy", "get", "--raw", "/api/v1/nodes/any/proxy/pods"), p.refuses("this path needs", "get", "--raw", "/logs/"))

	for _, flags := range [][]string{{s.Grant("nave-fleet-viewer", names.Mailbox(us))}, {s.Grant("nave-fleet-admin", names.Mailbox(us)), "--admin"}} {
		one := proxy(s, append(flags, "--cluster", us)...)
		_, unnamed := s.TryNave("", append(append([]string{"proxy"}, flags...), "--", "true")...)
		rig.Must(t, one.prints("NAME", "get", "nodes"), rig.Fails(unnamed, "name that with --cluster"),
			one.refuses("no access to the spokes", "get", "nodes", "--server", strings.Replace(one.config().Host, us, eu, 1)))
	}
}

func TestTheGatewayTakesAFleetRolesTokenOnlyFromNavesOwnNamespaces(t *testing.T) {
	t.Parallel()
	s, _ := withShop(t)
	s.Kubectl("create", "serviceaccount", tunnel.FleetAdminAccount)
	own, ofUS := mint(s, tunnel.FleetAdminAccount, tunnel.Gateway), mint(s.Mailbox(us), tunnel.FleetAdminAccount, tunnel.Gateway)
	agent := mint(s.Mailbox(us), s.AgentAccount(us), tunnel.Gateway)
	for _, c := range [][2]string{{s.Namespace, own}, {names.SystemNamespace, own}, {names.SystemNamespace, ofUS}, {names.Mailbox(eu), ofUS}, {names.Mailbox(us), agent}} {
		code, _ := dial(s, tunnel.CallPath(c[0], tunnel.API), c[1])
		rig.Must(t, rig.Equal(http.StatusForbidden, code))
	}

	// This is what the command line would never ask.
	code, call := dial(s, tunnel.CallPath(names.Mailbox(us), tunnel.API), ofUS)
	rig.Must(t, rig.Equal(http.StatusSwitchingProtocols, code))
	session, err := tunnel.CallingEnd(call.Raw())
	rig.Must(t, err)
	transport := tunnel.Transport(func(context.Context, string, string) (net.Conn, error) { return session.Open() })
	nodesOf := func(cluster string) error {
		_, err := kubernetes.NewForConfigOrDie(&rest.Config{Host: "http://gateway/clusters/" + cluster, Transport: transport}).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		return err
	}
	rig.Must(t, nodesOf(us), rig.Fails(nodesOf(eu), "that your role covers"))
}

func TestATokenOpensNoLinkOnceItsServiceAccountIsDeleted(t *testing.T) {
	t.Parallel()
	s, _ := withShop(t)
	path, token := tunnel.CallPath(s.Namespace, tunnel.API), mint(s, tunnel.ViewAccount, tunnel.Gateway)
	// The API server now remembers the token as good.
	_, before := dial(s, path, token)
	s.Delete(rig.Get[corev1.ServiceAccount](s, tunnel.ViewAccount))
	_, _ = io.ReadAll(before.Raw())
	if code, after := dial(s, path, token); code != http.StatusUnauthorized {
		// A link that stayed open would send its first ping.
		read, _ := after.Raw().Read(make([]byte, 1))
		rig.Must(t, rig.Equal(0, read))
	}
}

func TestAnAdminOfTheHubEntersAnAddOnsPodInATenantsNamespace(t *testing.T) {
	t.Parallel()
	s, _ := withShop(t)
	s.Apply(flow.Resource("ClusterBundle", s.Namespace, "placement: "+flow.On(eu), flow.List("manifests",
		flow.Object("v1", "Pod", "add-on, namespace: "+s.Namespace, "spec: {containers: [{name: main, image: 'add-on:1'}]}"))))
	defer s.Kubectl("delete", "clusterbundle", s.Namespace)
	s.AwaitReady("clusterbundle/" + s.Namespace)
	admin := proxy(s, "--cluster", eu)
	rig.Eventually(t, func() error { return admin.refuses(reached, "exec", "add-on", "--", "id") })
	rig.Must(t, proxy(s, s.Grant("edit", s.Namespace)).refuses("only the pods of its own resources", "exec", "add-on", "--", "id"))
}

func TestOnlyAnAdminWithTheFlagWritesAndTheAuditLogsNameTheUser(t *testing.T) {
	t.Parallel()
	s, pod := withShop(t)
	as := s.Grant("nave-fleet-admin", "")
	p := proxy(s, as, "--admin")
	rig.Must(t, proxy(s, as).readsOnly(pod), p.refuses("no cluster is chosen", "delete", "pod", pod),
		p.prints("aHVudGVyMg==", "--context", eu, "get", "secret", "key", "-o", "yaml"), p.refuses(reached, "--context", eu, "exec", pod, "--", "id"),
		p.prints("dry run", "--context", eu, "create", "configmap", "tried", "--dry-run=server"), s.On(eu).Absent("tried", &corev1.ConfigMap{}),
		p.prints("created", "--context", eu, "create", "configmap", "traced", "--as=someone-else", "--as-group=system:masters"))

	logged := func(cluster string, words ...string) (found string) {
		rig.Eventually(t, func() error {
			log, err := os.ReadFile(fleet.AuditLog(cluster))
			for line := range strings.Lines(string(log)) {
				if rig.Mentions(line, words...) == nil {
					found = line
				}
			}
			return errors.Join(err, rig.Expect(found != "", "the audit log of %s has no %q", cluster, words))
		})
		return found
	}
	onSpoke := logged(eu, `"name":"traced"`, s.Namespace)
	token := regexp.MustCompile(`"nave.dev/hub-token":\["(JTI=[^"]+)"`).FindStringSubmatch(onSpoke)
	rig.Must(t, rig.Mentions(onSpoke, `"impersonatedUser":{"username":"nave:fleet-admin"`),
		rig.Expect(token != nil && !strings.Contains(onSpoke, "someone-else"), "got %s", onSpoke))
	rig.Must(t, rig.Mentions(logged(testbed.Hub, `issued-credential-id":"`+token[1]), strings.TrimPrefix(as, "--as=")))
}

func TestAProxysCommandGivesItsExitCodeAndLeavesNoKubeconfig(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	out, err := s.TryNave("", "proxy", "--cluster", us, "--", "sh", "-c", `echo $KUBECONFIG; find $KUBECONFIG -perm 600; "$0" config current-context; exit 7`, fleet.Kubectl())
	exit, _ := errors.AsType[*exec.ExitError](err)
	lines := strings.Fields(out)
	rig.Must(t, rig.Expect(exit != nil && exit.ExitCode() == 7 && len(lines) == 3 && lines[2] == us, "got %q and %v", out, err))
	_, err = os.Stat(lines[0])
	rig.Must(t, rig.Fails(err, "no such file"))

	rig.Must(t, rig.Mentions(s.Nave("proxy", "--cluster", us, "--", fleet.Nave(t.Context()).Path, "get", "nodes"), eu, us))
	_, undivided := s.TryNave("", "proxy", "sh", "-c", "true")
	rig.Must(t, rig.Fails(undivided, "put -- before the command"))

	waiting := s.StartNave("proxy", "--", "sh", "-c", "echo started; exec sleep 600")
	waiting.AwaitLine("started")
	rig.Must(t, waiting.Process.Signal(syscall.SIGTERM), rig.Equal(128+int(syscall.SIGTERM), waiting.AwaitExit()))
}

func TestManyWatchesStarveNoTerminalNoListAndNoOtherUser(t *testing.T) {
	t.Parallel()
	s, pod := withShop(t)
	as := s.Grant("edit", s.Namespace)
	p := proxy(s, as)
	watchAs := func(p proxied) (watch.Interface, error) {
		return kubernetes.NewForConfigOrDie(p.config()).CoreV1().ConfigMaps(s.Namespace).Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=news"})
	}
	var open []watch.Interface
	for len(open) < 1000 {
		opened, err := watchAs(p)
		if apierrors.IsTooManyRequests(err) {
			break
		}
		rig.Must(t, err)
		open = append(open, opened)
	}
	colleagues, err := watchAs(proxy(s, as))
	_, byNave := s.TryNave("", "exec", as, "app/shop", "--", "id")
	rig.Must(t, rig.Equal(128, len(open)), err, p.prints(pod, "get", "pods"), p.refuses(reached, "exec", pod, "--", "id"), rig.Fails(byNave, reached))

	s.On(eu).Kubectl("create", "configmap", "news")
	rig.Must(t, rig.Equal(watch.Added, (<-open[0].ResultChan()).Type), rig.Equal(watch.Added, (<-colleagues.ResultChan()).Type))
	open[0].Stop()
	rig.Eventually(t, func() error {
		_, err := watchAs(p)
		return err
	})

	// Deleting the ServiceAccount ends what its tokens have opened.
	s.Delete(rig.Get[corev1.ServiceAccount](s, tunnel.ViewAccount))
	event, more := <-colleagues.ResultChan()
	rig.Must(t, rig.Expect(!more || event.Type == watch.Error, "got %v", event))
	rig.Eventually(t, func() error { return p.prints(pod, "get", "pods") })
}

func TestASpokesOwnerLowersOrEndsRemoteAccess(t *testing.T) {
	s, pod := withShop(t)
	p := proxy(s, "--admin", "--cluster", eu)
	watching := s.StartNave("get", "configmaps", "-w", "--cluster", eu)
	watching.AwaitLine("kube-root-ca.crt")
	restart := s.Stop(eu)
	t.Cleanup(func() {
		rig.Must(t, fleet.Stop(context.WithoutCancel(t.Context()), eu))
		restart()
		s.AwaitHeartbeats(eu, 1)
	})
	runWith := func(level string) {
		rig.Must(t, fleet.Stop(t.Context(), eu), fleet.StartWith(eu, "spoke", "--heartbeat-interval=500ms", "--remote-access="+level,
			"--metrics-bind-address=0", "--health-probe-bind-address=0", "--leader-elect=false"))
		rig.Eventually(t, func() error { return p.refuses("--remote-access="+level, "delete", "pod", "none") })
	}
	runWith("view")
	_, entering := s.TryNave("", "exec", "app/shop", "--", "id")
	rig.Must(t, p.prints(pod, "get", "pods"), p.refuses("only reading", "get", "secrets"), p.refuses("only reading", "exec", pod, "--", "id"),
		rig.Fails(entering, "only reading"))

	runWith("off")
	_, listing := s.TryNave("", "pods")
	_, getting := s.TryNave("", "get", "pods")
	rig.Must(t, p.refuses("allows no access", "get", "pods"), rig.Fails(listing, eu+": the cluster's owner allows no access"), rig.Fails(getting, eu+": the cluster's owner"))
	s.Apply(flow.App("shop", flow.On(eu), flow.Components(flow.Component("web", flow.Pods("web:2")))))
	s.AwaitReady("app/shop")
	_, entering = s.TryNave("", "exec", "app/shop", "--", "id")
	rig.Must(t, rig.Fails(entering, "on the clusters that have answered"))

	watching.AwaitLine("--remote-access=off")
	s.On(eu).Kubectl("create", "configmap", "meanwhile")
	runWith("view")
	watching.AwaitLine("meanwhile")
}
