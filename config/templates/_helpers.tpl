{{/* The role, once it and the namespace are known to be right. */}}
{{- define "nave.role" -}}
{{- $role := required "set role to hub, spoke or both; an upgrade needs it again, or --reset-then-reuse-values" .Values.role }}
{{- if and $role (ne .Release.Namespace "nave-system") }}
{{- fail "nave runs in the namespace nave-system; pass --namespace nave-system" }}
{{- end }}
{{- $role }}
{{- end }}

{{/* The Deployment of a process, with its values. It takes a list: the root context, and "hub" or "spoke". */}}
{{- define "nave.deployment" -}}
{{- $root := first . }}
{{- $process := last . }}
{{- $values := get $root.Values $process }}
{{- $image := $root.Values.image }}
{{- $deployment := printf "%s/deployment.yaml" $process | $root.Files.Get | fromYaml }}
{{- $pod := $deployment.spec.template }}
{{- $container := first $pod.spec.containers }}

{{- /* By this label, nave init and nave join know to leave the installation to Helm. */}}
{{- $_ := set $deployment.metadata.labels "app.kubernetes.io/managed-by" "Helm" }}
{{- $_ = merge $deployment.spec (pick $values "replicas") }}
{{- with $values.podAnnotations }}{{ $_ = set $pod.metadata "annotations" . }}{{ end }}
{{- with $root.Values.imagePullSecrets }}{{ $_ = set $pod.spec "imagePullSecrets" . }}{{ end }}
{{- $_ = merge $pod.spec (pick $values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName") }}

{{- $_ = set $container "image" (printf "%s:%s" $image.repository (default $root.Chart.AppVersion $image.tag)) }}
{{- with $image.pullPolicy }}{{ $_ = set $container "imagePullPolicy" . }}{{ end }}
{{- $_ = mergeOverwrite $container (pick $values "resources" "env") }}
{{- range $name, $value := $values.settings }}
{{- $_ = set $container "args" (append $container.args (printf "--%s=%v" $name $value)) }}
{{- end }}
{{- toYaml $deployment }}
{{- end }}
