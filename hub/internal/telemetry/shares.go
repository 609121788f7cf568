package telemetry

import (
	"cmp"
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/usage"
)

const (
	// maxReservedSeries bounds the series that name both a cluster and a namespace. Beyond it, each cluster's remaining
	// namespaces are summed under otherNamespaces, so that totals stay right.
	maxReservedSeries = 100_000
	otherNamespaces   = "(other)"
)

var (
	reservedPods     = gauge("nave_reserved_pods", "Pods that have a node and have not finished.", "cluster", "namespace")
	reservedCPU      = gauge("nave_reserved_cpu_cores", "CPU that those pods request.", "cluster", "namespace")
	reservedMemory   = gauge("nave_reserved_memory_bytes", "Memory that those pods request.", "cluster", "namespace")
	reservedExtended = gauge("nave_reserved_extended", "Other resources that those pods request.", "cluster", "namespace", "resource")
	reservedStorage  = gauge("nave_reserved_storage_bytes", "Storage that PersistentVolumeClaims request.", "cluster", "namespace", "class")
	loadBalancers    = gauge("nave_reserved_load_balancers", "Services of the type LoadBalancer.", "cluster", "namespace")

	workers = gauge("nave_pool_workers", "Workers of all pools on Ready clusters: idle or claimed.", "namespace", "state")
	waiting = gauge("nave_pool_waiting", "Sessions and steps that wait for a worker on Ready clusters.", "namespace")
)

// account is one namespace on one cluster.
type account struct {
	cluster, namespace string
}

// collectShares emits usage and worker counts. ready must have an entry for every cluster of the fleet.
func collectShares(emit emitter, assignments []v1alpha1.Assignment, ready map[string]bool) {
	reserved, pools := map[account]v1alpha1.Amounts{}, map[string]v1alpha1.WorkerCounts{}
	for i := range assignments {
		id, report := assignments[i].Spec.Resource, assignments[i].Status
		cluster, _ := names.ClusterOf(assignments[i].Namespace)
		isReady, member := ready[cluster]
		if member && report.Usage != nil {
			addTo(reserved, account{cluster, cmp.Or(id.Namespace, usage.ClusterScoped)}, report.Usage.Own)
		}
		if isReady && id.Kind == assignment.KindWorkerPool {
			sum, counts := pools[id.Namespace], kinds.WorkersOf(report)
			pools[id.Namespace] = v1alpha1.WorkerCounts{Idle: sum.Idle + counts.Idle, Claimed: sum.Claimed + counts.Claimed, Waiting: sum.Waiting + counts.Waiting}
		}
	}
	for a, amounts := range bound(reserved, maxReservedSeries) {
		emit(reservedPods, float64(amounts.Pods), a.cluster, a.namespace)
		emit(reservedCPU, float64(amounts.MilliCPU)/1000, a.cluster, a.namespace)
		emit(reservedMemory, float64(amounts.Memory), a.cluster, a.namespace)
		emit(loadBalancers, float64(amounts.LoadBalancers), a.cluster, a.namespace)
		for name, amount := range amounts.Extended {
			emit(reservedExtended, float64(amount), a.cluster, a.namespace, name)
		}
		for class, amount := range amounts.Storage {
			emit(reservedStorage, float64(amount), a.cluster, a.namespace, class)
		}
	}
	for namespace, counts := range pools {
		emit(workers, float64(counts.Idle), namespace, "idle")
		emit(workers, float64(counts.Claimed), namespace, "claimed")
		emit(waiting, float64(counts.Waiting), namespace)
	}
}

func addTo(reserved map[account]v1alpha1.Amounts, to account, amounts v1alpha1.Amounts) {
	sum := reserved[to]
	usage.Add(&sum, amounts)
	reserved[to] = sum
}

// bound keeps accounts for as long as their series fit, those with the fewest series first. So a cluster that reports many
// storage classes loses its own breakdown before any other cluster does.
func bound(reserved map[account]v1alpha1.Amounts, series int) map[account]v1alpha1.Amounts {
	const always = 4
	cost := func(a account) int { return always + len(reserved[a].Extended) + len(reserved[a].Storage) }
	bounded := make(map[account]v1alpha1.Amounts, len(reserved))
	for _, a := range slices.SortedFunc(maps.Keys(reserved), func(a, b account) int {
		return cmp.Or(cmp.Compare(cost(a), cost(b)), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.cluster, b.cluster))
	}) {
		to := a
		series -= cost(a)
		if series < 0 {
			to.namespace = otherNamespaces
		}
		addTo(bounded, to, reserved[a])
	}
	return bounded
}
