{{- /* These are templates, so that an upgrade upgrades them, and are kept, since deleting one deletes its resources. */}}
{{- $pattern := eq (include "nave.role" .) "spoke" | ternary "crd/nave.dev_assignments.yaml" "crd/*.yaml" }}
{{- range $path, $_ := .Files.Glob $pattern }}
---
{{ dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) | merge ($.Files.Get $path | fromYaml) | toYaml }}
{{- end }}
