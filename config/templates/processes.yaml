{{- $role := include "nave.role" . }}
{{- range $process := list "hub" "spoke" }}
{{- if has $role (list $process "both") }}
{{- range $path, $_ := $.Files.Glob (printf "%s/*.yaml" $process) }}
---
{{ if eq (base $path) "deployment.yaml" }}{{ include "nave.deployment" (list $ $process) }}{{ else }}{{ $.Files.Get $path }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
