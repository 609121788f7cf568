package manifest

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const boundByController = "pv.kubernetes.io/bound-by-controller"

// cleaners drop what is particular to a kind.
var cleaners = map[schema.GroupKind]func(content map[string]any, by authorship){
	{Kind: "Namespace"}:                  cleanNamespace,
	{Kind: "PersistentVolume"}:           cleanVolume,
	{Kind: "PersistentVolumeClaim"}:      cleanPVC,
	{Kind: "Pod"}:                        cleanPod,
	{Kind: "Secret"}:                     cleanSecret,
	{Kind: "Service"}:                    cleanService,
	{Kind: "ServiceAccount"}:             cleanServiceAccount,
	{Group: "apps", Kind: "StatefulSet"}: cleanStatefulSet,
	{Group: "batch", Kind: "Job"}:        cleanJob,

	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}: cleanClusterRole,
}

func cleanNamespace(content map[string]any, _ authorship) {
	dropFrom(child(content, "metadata"), "labels", corev1.LabelMetadataName)
	dropElements(child(content, "spec"), "finalizers", func(finalizer string) bool {
		return finalizer == string(corev1.FinalizerKubernetes)
	})
	dropFrom(content, "spec")
}

func cleanService(content map[string]any, by authorship) {
	spec := child(content, "spec")
	if spec["clusterIP"] == "" {
		delete(spec, "clusterIP")
	}
	addresses, _ := spec["clusterIPs"].([]any)
	headless := spec["clusterIP"] == corev1.ClusterIPNone || slices.Contains(addresses, corev1.ClusterIPNone)
	if !by.choseSpec("clusterIPs") && !headless {
		delete(spec, "clusterIPs")
		if !by.choseSpec("clusterIP") {
			delete(spec, "clusterIP")
		}
	}
	for _, field := range []string{"healthCheckNodePort", "ipFamilies"} {
		if !by.choseSpec(field) {
			delete(spec, field)
		}
	}
	chosen := by.chosenNodePorts()
	for _, port := range children(spec, "ports") {
		if !chosen(port) {
			delete(port, "nodePort")
		}
	}
}

func cleanJob(content map[string]any, by authorship) {
	metadata, spec := child(content, "metadata"), child(content, "spec")
	dropFrom(metadata, "annotations", "batch.kubernetes.io/job-tracking")
	if spec["manualSelector"] == true {
		return
	}
	generated := []string{batchv1.ControllerUidLabel, "controller-uid"}
	template := child(spec, "template", "metadata")
	if labels := child(template, "labels"); by.dump || labels[generated[0]] != nil || labels[generated[1]] != nil {
		generated = append(generated, batchv1.JobNameLabel, "job-name")
	}
	dropFrom(child(spec, "selector"), "matchLabels", generated...)
	dropFrom(spec, "selector")
	dropFrom(template, "labels", generated...)
	dropFrom(child(spec, "template"), "metadata")
	dropFrom(metadata, "labels", generated...)
}

func cleanPVC(content map[string]any, _ authorship) {
	metadata := child(content, "metadata")
	// Without this annotation, the user chose the volume.
	if child(metadata, "annotations")[boundByController] != nil {
		delete(child(content, "spec"), "volumeName")
	}
	dropFrom(metadata, "annotations", boundByController, "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/migrated-to",
		"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
		"volume.beta.kubernetes.io/storage-provisioner", "volume.kubernetes.io/storage-resizer")
}

func cleanVolume(content map[string]any, _ authorship) {
	metadata, spec := child(content, "metadata"), child(content, "spec")
	if child(metadata, "annotations")[boundByController] != nil {
		delete(spec, "claimRef")
	}
	drop(child(spec, "claimRef"), "uid", "resourceVersion")
	dropFrom(metadata, "annotations", boundByController)
}

var tokenVolume = regexp.MustCompile(`^kube-api-access-[a-z0-9]{5}$`)

func cleanPod(content map[string]any, by authorship) {
	if !by.dump {
		return
	}
	spec := child(content, "spec")
	for _, field := range []string{"nodeName", "priority", "preemptionPolicy", "overhead"} {
		if !by.choseSpec(field) {
			delete(spec, field)
		}
	}
	delete(spec, "ephemeralContainers") // A pod cannot be created with them.
	isToken := func(volume map[string]any) bool { return tokenVolume.MatchString(textAt(volume, "name")) }
	dropElements(spec, "volumes", isToken)
	for _, container := range slices.Concat(children(spec, "initContainers"), children(spec, "containers")) {
		dropElements(container, "volumeMounts", isToken)
	}
	dropElements(spec, "tolerations", func(toleration map[string]any) bool {
		const admissionDefault = int64(300)
		key := textAt(toleration, "key")
		return (key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable) && toleration["tolerationSeconds"] == admissionDefault
	})
}

func cleanServiceAccount(content map[string]any, by authorship) {
	if !by.dump {
		return
	}
	name := textAt(child(content, "metadata"), "name")
	generated := func(reference map[string]any) bool {
		const randomLength = 5
		for _, infix := range []string{"-token-", "-dockercfg-"} {
			if suffix, found := strings.CutPrefix(textAt(reference, "name"), name+infix); found && len(suffix) == randomLength {
				return true
			}
		}
		return false
	}
	dropElements(content, "secrets", generated)
	dropElements(content, "imagePullSecrets", generated)
}

// cleanSecret folds stringData into data, because a server never returns it, so it would always look like drift.
func cleanSecret(content map[string]any, by authorship) {
	if by.dump && content["type"] == string(corev1.SecretTypeServiceAccountToken) {
		drop(child(content, "data"), corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey)
		dropFrom(content, "data")
		dropFrom(child(content, "metadata"), "annotations", corev1.ServiceAccountUIDKey)
		dropFrom(child(content, "metadata"), "labels", "kubernetes.io/legacy-token-last-used", "kubernetes.io/legacy-token-invalid-since")
	}
	FoldStringData(content)
}

// FoldStringData moves a Secret's stringData into its data, as an API server does.
func FoldStringData(content map[string]any) {
	data, isMap := content["data"].(map[string]any)
	if !isMap && content["data"] != nil {
		return // Check reports it.
	}
	if data == nil {
		data = map[string]any{}
	}
	plain := child(content, "stringData")
	for key, value := range plain {
		if text, isText := value.(string); isText {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			content["data"] = data
			delete(plain, key)
		}
	}
	dropFrom(content, "stringData")
}

func cleanStatefulSet(content map[string]any, _ authorship) {
	for _, pvc := range children(child(content, "spec"), "volumeClaimTemplates") {
		delete(pvc, "status")
	}
}

// cleanClusterRole leaves the rules of an aggregated role to the controller that fills them in.
func cleanClusterRole(content map[string]any, _ authorship) {
	if content["aggregationRule"] != nil {
		delete(content, "rules")
	}
}
