package services

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// reasonNotExposed is that of an export on a cluster without spec.network. The catalog counts it as no fault.
const reasonNotExposed mcs.ServiceExportConditionReason = "NotExposed"

// obstacle is why an export is not ready, as far as the cluster itself knows.
type obstacle struct {
	reason  mcs.ServiceExportConditionReason
	message string
}

func failed(format string, args ...any) *obstacle {
	return &obstacle{mcs.ServiceExportReasonFailed, fmt.Sprintf(format, args...)}
}

func pending(message string) *obstacle {
	return &obstacle{mcs.ServiceExportReasonPending, message}
}

// offer exposes the Service if it is exported, and writes the export's conditions. It returns what to report to the hub. With an
// error and no report, the earlier report stands.
func (p *pass) offer(ctx context.Context, box *mailbox) (exported *v1alpha1.ExportedService, err error) {
	if p.export == nil || p.export.DeletionTimestamp != nil {
		return nil, p.unexpose(ctx)
	}
	invalid := p.invalid()
	unready := invalid
	if unready == nil {
		unready = p.barred(box)
	}
	switch {
	case unready == nil:
		exported = describe(p.export, p.service)
		exported.Endpoints, unready, err = p.expose(ctx)
		if refusal := kube.Refusal(err); refusal != nil {
			unready = failed("the Service for other clusters was refused: %s", kube.Explain(refusal))
		} else if err != nil {
			return nil, err
		}
	case p.spec != nil || unready.reason == mcs.ServiceExportReasonFailed || invalid != nil:
		err = p.unexpose(ctx)
	}
	return exported, errors.Join(err, p.say(ctx, conditionsOf(invalid, unready, p.verdict())))
}

func (p *pass) verdict() *v1alpha1.ExportVerdict {
	if p.spec == nil {
		return nil
	}
	return p.spec.Export
}

func (p *pass) invalid() *obstacle {
	switch {
	case p.service == nil || p.service.Labels[v1alpha1.LabelService] != "":
		return &obstacle{mcs.ServiceExportReasonNoService, "the cluster has no Service " + p.key.Name + " of its own"}
	case p.service.Spec.Type == corev1.ServiceTypeExternalName:
		return &obstacle{mcs.ServiceExportReasonInvalidServiceType, "a Service of the type ExternalName cannot be exported"}
	}
	return nil
}

// barred says what keeps a valid export from being exposed.
func (p *pass) barred(box *mailbox) *obstacle {
	const maxKeys = 64
	index, spec := box.index(), p.export.Spec
	switch {
	case !isOpen(p.namespace):
		return failed("the namespace is not open to nave; the cluster's owner opens it with `kubectl label namespace %s %s=true`", p.key.Namespace, v1alpha1.LabelTenant)
	case p.key == client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}:
		return failed("the cluster's API server cannot be exported")
	case len(p.service.Spec.Ports) > v1alpha1.MaxExportedPorts:
		return failed("an exported Service may have %d ports", v1alpha1.MaxExportedPorts)
	case max(len(spec.ExportedLabels), len(spec.ExportedAnnotations)) > maxKeys:
		return failed("exportedLabels and exportedAnnotations may have %d keys each", maxKeys)
	case p.spec != nil && p.spec.Network != nil:
		return nil
	case p.verdict() != nil && p.verdict().State == v1alpha1.ExportRefused:
		return failed("%s", p.verdict().Message)
	case box == nil && p.spec == nil, index != nil && index.Spec.Exposed:
		return pending("waiting for the hub")
	}
	return &obstacle{reasonNotExposed, "this cluster exposes no Service; an admin of the hub sets spec.network.expose on its SpokeCluster"}
}

func describe(export *mcs.ServiceExport, service *corev1.Service) *v1alpha1.ExportedService {
	spec := service.Spec
	exported := &v1alpha1.ExportedService{Created: export.CreationTimestamp, ServiceProperties: v1alpha1.ServiceProperties{
		Type: string(mcs.ClusterSetIP), IPFamilies: spec.IPFamilies, InternalTrafficPolicy: spec.InternalTrafficPolicy, TrafficDistribution: spec.TrafficDistribution,
		Labels: export.Spec.ExportedLabels, Annotations: export.Spec.ExportedAnnotations,
	}}
	if owner, owned := ownerOf(export); owned {
		exported.Resource = owner.String()
	}
	if spec.ClusterIP == corev1.ClusterIPNone {
		exported.Type = string(mcs.Headless)
	}
	if config := spec.SessionAffinityConfig; spec.SessionAffinity == corev1.ServiceAffinityClientIP && config != nil && config.ClientIP != nil {
		exported.AffinitySeconds = ptr.Deref(config.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	exported.Ports = portsOf(service)
	return exported
}

func portsOf(service *corev1.Service) (ports []v1alpha1.ServicePort) {
	for _, port := range service.Spec.Ports {
		ports = append(ports, v1alpha1.ServicePort{PortNumber: numberOf(port), Name: port.Name, AppProtocol: port.AppProtocol})
	}
	return ports
}

func numberOf(port corev1.ServicePort) v1alpha1.PortNumber {
	return v1alpha1.PortNumber{Port: port.Port, Protocol: port.Protocol}
}

// ownerOf returns the resource that manages an object.
func ownerOf(object client.Object) (id v1alpha1.ResourceID, owned bool) {
	id, owned = v1alpha1.ParseResourceID(object.GetAnnotations()[v1alpha1.AnnotationOwner])
	return id, owned && object.GetLabels()[v1alpha1.LabelOwner] == names.OwnerID(id)
}

// stateMessages are those of an export that the hub has accepted.
var stateMessages = map[v1alpha1.ExportState]string{
	v1alpha1.ExportListed:    "callers are sent to this cluster",
	v1alpha1.ExportIdle:      "no callers are sent to this cluster, since it has no ready endpoint for them",
	v1alpha1.ExportWithdrawn: "no callers are sent to this cluster, since it is drained or the work is leaving it",
	v1alpha1.ExportSilent:    "no callers are sent to this cluster, since it has not been Ready",
}

func conditionsOf(invalid, unready *obstacle, verdict *v1alpha1.ExportVerdict) []metav1.Condition {
	valid := mcs.NewServiceExportCondition(mcs.ServiceExportConditionValid, metav1.ConditionTrue, mcs.ServiceExportReasonValid, "")
	if invalid != nil {
		valid = mcs.NewServiceExportCondition(mcs.ServiceExportConditionValid, metav1.ConditionFalse, invalid.reason, invalid.message)
		unready = failed("%s", invalid.message)
	}
	switch {
	case unready != nil:
	case verdict == nil:
		unready = pending("waiting for the hub")
	case verdict.State == v1alpha1.ExportRefused:
		unready = failed("%s", verdict.Message)
	}
	var ready metav1.Condition
	if unready != nil {
		ready = mcs.NewServiceExportCondition(mcs.ServiceExportConditionReady, metav1.ConditionFalse, unready.reason, text.Clip(unready.message, text.MaxMessage))
	} else {
		ready = mcs.NewServiceExportCondition(mcs.ServiceExportConditionReady, metav1.ConditionTrue, mcs.ServiceExportReasonExported,
			strings.TrimSuffix(stateMessages[verdict.State]+"; "+verdict.Message, "; "))
	}
	conflict := mcs.NewServiceExportCondition(mcs.ServiceExportConditionConflict, metav1.ConditionFalse, mcs.ServiceExportReasonNoConflicts, "")
	if verdict != nil && len(verdict.Conflicts) > 0 {
		conflict.Status, conflict.Reason = metav1.ConditionTrue, strings.Join(verdict.Conflicts, ",")
		conflict.Message = "the clusters' exports differ; the import has the union of their ports, and otherwise follows the oldest, on " + verdict.Oldest
	}
	return []metav1.Condition{valid, ready, conflict}
}

// say writes conditions. On a cluster that an admin has not exposed, the export may be meant for another implementation of the
// API, whose conditions stay as they are.
func (p *pass) say(ctx context.Context, conditions []metav1.Condition) error {
	index := p.mailbox.Load().index()
	exposed := (index != nil && index.Spec.Exposed) || (p.spec != nil && p.spec.Network != nil)
	mine := p.definitions.own.Load() || p.export.Labels[v1alpha1.LabelComponent] != "" || (exposed && isOpen(p.namespace))
	if !mine {
		return nil
	}
	export, changed := p.export.DeepCopy(), false
	for _, condition := range conditions {
		condition.ObservedGeneration = export.Generation
		changed = meta.SetStatusCondition(&export.Status.Conditions, condition) || changed
	}
	if !changed {
		return nil
	}
	return client.IgnoreNotFound(p.spoke.Status().Update(ctx, export))
}
