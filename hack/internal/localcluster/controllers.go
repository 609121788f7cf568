package localcluster

import (
	"slices"
	"strings"

	"nave.dev/nave/hack/internal/kubebin"
)

// Each controller costs watches and start-up time, so only those with an effect that nave can see are run.
var (
	baseControllers = []string{
		"clusterrole-aggregation", "garbagecollector", "namespace", "resourcequota",
		"root-ca-cert-publisher", "serviceaccount", "serviceaccount-token", "pvc-protection",
	}
	workloadControllers = []string{
		"cronjob", "daemonset", "deployment", "disruption", "endpointslice", "horizontalpodautoscaling", "job",
		"persistentvolume-binder", "podgc", "pv-protection", "replicaset", "statefulset", "ttl-after-finished",
	}
)

func (c Cluster) startControllerManager() error {
	controllers := baseControllers
	if c.RunsPods {
		controllers = slices.Concat(baseControllers, workloadControllers)
	} else if c.Idle {
		controllers = []string{"clusterrole-aggregation"}
	}
	args := append(clientArgs(controllerManager),
		"--controllers="+strings.Join(controllers, ","),
		"--root-ca-file="+publishedFile,
		"--service-account-private-key-file="+tokenKeyFile,
		// The default is a system directory, which the controller manager would try to create.
		"--flex-volume-plugin-dir=flex-volumes",
	)
	return c.Processes.Start(c.spec(controllerManager, c.Programs[kubebin.ControllerManager], args...))
}

func (c Cluster) startScheduler() error {
	return c.Processes.Start(c.spec(scheduler, c.Programs[kubebin.Scheduler], clientArgs(scheduler)...))
}

func clientArgs(part string) []string {
	return []string{
		"--kubeconfig=" + kubeconfigFile(part),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	}
}
