# A JSON patch that gives the App a second revision.
- {op: replace, path: /spec/components/2/template/spec/containers/0/image, value: "web:2"}
