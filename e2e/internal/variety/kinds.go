package variety

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Kinds lists what Manifest generates. Gadget is the custom resource of GadgetSchema.
var Kinds = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob", "Job", "Service", "ConfigMap", "NetworkPolicy", "Gadget"}

// GadgetSchema has defaults, a list with keys, a set, a one-of that the API server checks and one that it does not.
const GadgetSchema = `{type: object, properties: {spec: {type: object, properties: {
  size: {type: integer, default: 1}, note: {type: string},
  budget: {type: object, properties: {min: {type: integer}, max: {type: integer}}},
  limits: {type: object, additionalProperties: {type: string}},
  selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
  tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  steps: {type: array, items: {type: string}},
  routes: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [path, method], items: {type: object, required: [path],
    properties: {path: {type: string}, method: {type: string, default: GET}, backend: {type: string}, weight: {type: integer, default: 1}}}},
  source: {type: object, properties: {
    git: {type: object, properties: {url: {type: string}, branch: {type: string, default: main}}},
    bucket: {type: object, properties: {name: {type: string}}}}},
  schedule: {type: object, oneOf: [{required: [cron]}, {required: [every]}], properties: {cron: {type: string}, every: {type: string}}}}}}}`

// Manifest generates one object. Its workloads other than Jobs have no pods. group is that of a Gadget.
func (d *Draw) Manifest(kind, name, group string) *unstructured.Unstructured {
	labels := object{"app": name}
	workload := func(fields object) object {
		return object{"+": fields, "selector": object{"matchLabels": labels}, "minReadySeconds": maybe(1, 2), "template": template(name, nil)}
	}
	job := object{"backoffLimit": maybe(1, 2), "template": template(name, pick("Never", "OnFailure"))}
	apiVersion, content := "apps/v1", object{}
	switch kind {
	case "Deployment":
		content["spec"] = workload(object{"replicas": 0, "revisionHistoryLimit": maybe(2, 3),
			"strategy": strategy("Recreate", object{"maxSurge": maybe(1, "50%"), "maxUnavailable": maybe(0, 1)})})
	case "StatefulSet":
		content["spec"] = workload(object{"replicas": 0, "serviceName": name, "updateStrategy": strategy("OnDelete", object{"partition": pick(0, 1)}),
			"persistentVolumeClaimRetentionPolicy": maybe(object{"whenScaled": maybe("Delete")})})
	case "DaemonSet":
		content["spec"] = workload(object{"updateStrategy": strategy("OnDelete", object{"maxUnavailable": maybe(2, "50%")})})
	case "ReplicaSet":
		content["spec"] = workload(object{"replicas": 0})
	case "CronJob":
		apiVersion, content["spec"] = "batch/v1", object{"schedule": pick("0 0 30 2 *", "0 0 31 2 *"), "concurrencyPolicy": maybe("Forbid", "Replace"), "jobTemplate": object{"spec": job}}
	case "Job":
		apiVersion, content["spec"] = "batch/v1", object{"+": job, "parallelism": 0}
	case "Service":
		apiVersion, content["spec"] = "v1", service
	case "ConfigMap":
		apiVersion, content = "v1", object{"data": maybe(texts), "binaryData": rarely(object{"blob": pick("AA==", "AQ==")})}
	case "NetworkPolicy":
		apiVersion, content["spec"] = "networking.k8s.io/v1", object{"podSelector": pick(object{}, object{"matchLabels": labels}),
			"ingress": maybe(list(object{})), "egress": maybe(list(object{"ports": list(object{"port": pick(53, 443)})}))}
	case "Gadget":
		apiVersion, content["spec"] = group+"/v1", gadget
	}
	fields, _ := d.value(object{"+": content, "apiVersion": apiVersion, "kind": kind,
		"metadata": object{"name": name, "labels": object{"+": texts, "app": name}, "annotations": maybe(texts)}}, "").(map[string]any)
	return &unstructured.Unstructured{Object: fields}
}

var texts = object{"colour": maybe("red", "blue"), "+": maybe(object{"example.old": "same"}, object{"example.new": "same"})}

func strategy(other string, rolling object) shape {
	return maybe(object{}, object{"type": other}, object{"type": "RollingUpdate"}, object{"rollingUpdate": rolling}, object{"type": "RollingUpdate", "rollingUpdate": rolling})
}

func template(name string, restartPolicy any) object {
	return object{
		"metadata": object{"labels": object{"+": texts, "app": name}, "annotations": maybe(texts)},
		"spec": object{
			"restartPolicy":    restartPolicy,
			"nodeSelector":     object{"example.com/nowhere": pick("a", "b"), "disk": maybe("ssd")},
			"+":                maybe(object{"serviceAccountName": pick("one", "two")}, object{"serviceAccount": pick("one", "two")}),
			"securityContext":  maybe(object{"runAsUser": maybe(1000, 2000), "seccompProfile": maybe(object{"type": "RuntimeDefault"}, object{"type": "Localhost", "localhostProfile": "p.json"})}),
			"tolerations":      maybe(list(object{"key": pick("a", "b"), "operator": "Exists"})),
			"imagePullSecrets": maybe(list(object{"name": pick("pull", "fetch")}, rarely(object{"name": "pull"}))),
			"volumes": list(object{"name": "data", "+": pick(
				object{}, object{"emptyDir": object{"medium": maybe("Memory")}}, object{"configMap": object{"name": "settings", "optional": true}})}),
			"initContainers": maybe(either(object{"name": "first", "image": "init:1"}, object{"name": "second", "image": "init:2"})),
			"containers":     list(container(pick("main", "server")), maybe(object{"name": "helper", "image": pick("helper:1", "helper")})),
		},
	}
}

func container(name any) object {
	return object{
		"name":            name,
		"image":           pick("web:1", "web:2", "web:latest", "registry.test:5000/web"),
		"imagePullPolicy": rarely("Never", "Always"),
		"args":            maybe(list("serve", maybe("--debug"))),
		"env": maybe(either(
			object{"name": pick("MODE", "STYLE"), "+": pick(object{"value": pick("a", "b")}, object{"valueFrom": object{"fieldRef": object{"fieldPath": "metadata.name"}}})},
			maybe(object{"name": "DEBUG", "value": "1"}),
			rarely(object{"name": "DEBUG", "value": "$(DEBUG)2"}))),
		"ports": maybe(list(
			object{"name": "http", "containerPort": pick(80, 8080), "protocol": maybe("TCP", "UDP")},
			rarely(object{"name": "metrics", "containerPort": 80}))),
		"resources":       maybe(object{"limits": maybe(object{"cpu": maybe("0.5", "2"), "memory": maybe("1Gi", "2Gi")})}),
		"securityContext": maybe(object{"readOnlyRootFilesystem": maybe(true, false)}),
		"volumeMounts":    maybe(list(object{"name": "data", "mountPath": pick("/data", "/srv")})),
		"livenessProbe": maybe(object{"periodSeconds": maybe(5, 20), "+": pick(
			object{"httpGet": object{"port": pick(80, 81), "path": maybe("/live")}}, object{"tcpSocket": object{"port": 80}}, object{"exec": object{"command": list("true")}})}),
	}
}

var service = object{
	"selector": maybe(object{"app": pick("a", "b"), "tier": maybe("front")}),
	"ports": either(
		object{"name": "http", "port": pick(80, 81), "targetPort": maybe(8080, "http"), "protocol": maybe("TCP", "UDP")},
		maybe(object{"name": "dns", "port": 53}), maybe(object{"name": "dns-udp", "port": 53, "protocol": "UDP"})),
	"+type": maybe(object{"type": "ClusterIP"}, object{"type": "NodePort", "externalTrafficPolicy": maybe("Local")},
		object{"type": "LoadBalancer", "externalTrafficPolicy": maybe("Local")}, object{"type": "ExternalName", "externalName": "example.com"}),
	"+affinity": maybe(object{"sessionAffinity": "None"},
		object{"sessionAffinity": "ClientIP", "sessionAffinityConfig": maybe(object{"clientIP": object{"timeoutSeconds": pick(60, 90)}})}),
}

var gadget = object{
	"size":     maybe(2, 3),
	"note":     maybe("hello", "", null{}),
	"budget":   maybe(object{"min": maybe(1, 2), "max": rarely(9, null{})}, null{}),
	"limits":   maybe(object{"cpu": maybe("1", "2")}),
	"selector": maybe(object{"app": maybe("a", "b")}),
	"tags":     maybe(list(maybe("a"), maybe("b"))),
	"steps":    maybe(either("build", maybe("test"))),
	"routes": maybe(either(
		maybe(object{"path": pick("/", "/home"), "backend": "web", "weight": maybe(2)}),
		maybe(object{"path": "/api", "method": maybe("POST", "PUT"), "backend": pick("api", "api-next")}))),
	"source":   maybe(object{"+": pick(object{"git": object{"url": "a", "branch": maybe("next")}}, object{"bucket": object{"name": "b"}})}),
	"schedule": maybe(object{"+": pick(object{"cron": "daily"}, object{"every": "1h"})}),
}
